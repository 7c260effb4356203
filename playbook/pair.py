"""Two bullets that are close in meaning, and the verdict on them."""

from enum import StrEnum

from msgspec import Struct

from .bullet import Author


class Relation(StrEnum):
    """How one text stands to another."""

    SAME = "same"
    EXTENDS = "extends"
    """The first says all that the second does, and goes on."""
    EXTENDED = "extended"
    OPPOSITE = "opposite"
    DISTINCT = "distinct"
    DOUBTFUL = "doubtful"
    """It waits for a person. Meanwhile agents get both."""


class Pair(Struct, frozen=True):
    """How one bullet stands to another. The first has the lower id."""

    first: str
    second: str
    relation: Relation
    cosine: float = 0.0
    judge: Author = Author.BUILTIN
    strikes: int = 0
    """How many bad replies a language model has given about it."""
    applied: bool = False
    """Compaction has acted on the verdict."""
