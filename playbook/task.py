"""A task set's items, and how an answer is marked."""

import math
import re
import unicodedata
from decimal import Decimal

from msgspec import Struct

_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d*)?")
_DECIMAL_COMMA = re.compile(r"[+-]?(?:0,\d+|\d+,(?:\d{1,2}|\d{4,}))")
_UNITS = re.compile(r"[$€£¥%]")


class Task(Struct, frozen=True):
    """A question, and the answers that count as right."""

    question: str
    answers: tuple[str, ...] = ()
    """None when the task has no label."""
    where: str = ""
    """Its file and its place there."""

    @property
    def key(self) -> str:
        """The same for two tasks that ask the same."""
        return " ".join(self.question.split())

    def accepts(self, answer: str) -> bool:
        """Whether an answer is right. Numbers compare as numbers, and text ignores case."""
        return any(_same(_plain(answer), _plain(right)) for right in self.answers)


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-")
    text = " ".join(text.split())
    return text.removesuffix(".").strip("\"'`* ").removesuffix(".") or text


def _number(text: str) -> Decimal | None:
    text = _UNITS.sub("", text).strip()
    if _GROUPED.fullmatch(text):
        text = re.sub("[, ]", "", text)
    elif _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    return Decimal(text) if len(text) < 200 and _NUMBER.fullmatch(text) else None


def _same(given: str, right: str) -> bool:
    ours, theirs = _number(given), _number(right)
    if ours is None or theirs is None:
        return given == right
    # A program may have written 0.30000000000000004 for 0.3. A long integer is exact.
    rounded = theirs != theirs.to_integral_value() or ours != ours.to_integral_value()
    return ours == theirs or (rounded and math.isclose(ours, theirs, rel_tol=1e-14))
