"""What a language model is asked about pairs of bullets, and what its reply may decide."""

import json
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from ...playbook.pair import Relation
from ...playbook.redact import redact
from ..model.completion import Prompt
from ..model.reply import instructions, parse
from .opposites import clash
from .wording import content, keeps_literals, same_literals, words

MOST_PAIRS = 60
REPLY_TOKENS = 60
"""Room for one verdict."""


class _Verdict(Struct, frozen=True):
    pair: int
    verdict: Literal["same", "opposite", "distinct", "doubtful"]


class _Reply(Struct, frozen=True):
    verdicts: list[_Verdict]


def prompt(pairs: Sequence[tuple[str, str]]) -> Prompt:
    """The request for some pairs of texts."""
    lines = (
        json.dumps({"pair": n, "a": redact(a), "b": redact(b)}, ensure_ascii=False)
        for n, (a, b) in enumerate(pairs, 1)
    )
    return Prompt(instructions("compact/model_judge"), "\n".join(lines))


def verdicts(pairs: Sequence[tuple[str, str]], reply: str) -> list[Relation] | None:
    """Each pair's verdict, or None for a reply that is malformed or numbered wrongly."""
    if (parsed := parse(reply, _Reply)) is None:
        return None
    said = {each.pair: Relation(each.verdict) for each in parsed.verdicts}
    if len(said) < len(parsed.verdicts) or not all(0 < n <= len(pairs) for n in said):
        return None
    return [_vetoed(said.get(n, Relation.DISTINCT), *pair) for n, pair in enumerate(pairs, 1)]


def _vetoed(relation: Relation, first: str, second: str) -> Relation:
    """No model can merge away a literal, or merge a plain contradiction. A person can."""
    if relation is not Relation.SAME:
        return relation
    ours, theirs = ({w.stem for w in content(words(t)) if not w.literal} for t in (first, second))
    # Where the other words are the same, a name, or the order of two paths, is the whole point.
    if clash(first, second) or (ours == theirs and not same_literals(first, second)):
        return Relation.DOUBTFUL
    if keeps_literals(first, second):
        return Relation.SAME if keeps_literals(second, first) else Relation.EXTENDS
    return Relation.EXTENDED if keeps_literals(second, first) else Relation.DOUBTFUL
