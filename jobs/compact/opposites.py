"""The plain contradictions: one sentence twice, with a "not", a sequence or one value changed.

The entailment model calls any two texts that differ in a detail contradictory: "lint Go files" and
"lint Rust files". A false conflict hides a good lesson, so it is asked only about these shapes.
"""

import re
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import product
from pathlib import Path

from msgspec import Struct

from .wording import Word, content, vocabulary, words

_DENIALS = vocabulary("not never no don't doesn't cannot can't mustn't shouldn't avoid")
NEGATIONS = _DENIALS | vocabulary("skip stop")
EXCEPTIONS = vocabulary("unless except")
_ANTONYMS = {
    vocabulary(pair.replace("/", " "))
    for pair in re.findall(
        r"\S+",
        """before/after enable/disable include/exclude increase/decrease allow/forbid tabs/spaces
        ascending/descending required/optional absolute/relative keep/delete keep/remove
        inclusive/exclusive single/double background/foreground over/under true/false
        pass/fail""",
    )
}
_HEDGE = re.compile(r"\b(?:unless|except|only|but|however|sometimes|also|either)\b", re.IGNORECASE)
_REASON = re.compile(r"[.;:!]\s|\s(?:because|since|otherwise|so)\s")
_REJECTED = re.compile(r"(?:, not|, never| instead of| rather than) (`[^`]+`|\S+)")
_CONDITIONS = vocabulary("if when whenever while once before after until")
_ADDITIVE = vocabulary("support test try check open expose allow accept add handle")
"""Verbs that take any number of values: "support 3.11" leaves room for "support 3.12"."""


class Clash(Enum):
    """How the wording of two texts sets them against each other."""

    DIRECT = auto()
    """One is the other turned round."""
    RIVALS = auto()
    """They choose rival tools, which may both work. The entailment model cannot read those."""


class _Rule(Struct, frozen=True):
    """A bullet's first clause, without its reasons."""

    terms: list[Word]
    banned: bool
    rejected: set[str]
    """The "that" of "this, not that"."""

    @property
    def stems(self) -> list[str]:
        return [word.stem for word in self.terms]


def clash(first: str, second: str) -> Clash | None:
    """Whether two texts speak of the same case, and seem to ask for different things in it."""
    ours, theirs = _rule(first), _rule(second)
    if _HEDGE.search(f"{first} {second}") or (ours.banned and theirs.banned):
        return None  # Two bans can both be obeyed, and so can a rule and its exception.
    if ours.banned or theirs.banned:
        return Clash.DIRECT if ours.terms and ours.stems == theirs.stems else None
    if _reordered(ours.stems, theirs.stems):
        return Clash.DIRECT
    return _swap(ours, theirs) if len(ours.terms) == len(theirs.terms) else None


def reverses(first: str, second: str) -> bool:
    """Whether one text can replace another. A second sentence might narrow either."""
    more = any(re.search(r"[.!]\s+\S", text) for text in (first, second))
    return not more and clash(first, second) is Clash.DIRECT


def turns_round(first: str, second: str) -> bool:
    """Whether one text has a second "not", an "unless" or an antonym that the other lacks."""
    ours, theirs = ({word.stem for word in words(text)} for text in (first, second))
    denials = {_denials(first), _denials(second)}
    return (
        len(denials - {0}) > 1
        or ours.isdisjoint(EXCEPTIONS) != theirs.isdisjoint(EXCEPTIONS)
        or any(frozenset(pair) in _ANTONYMS for pair in product(ours - theirs, theirs - ours))
    )


def _denials(text: str) -> int:
    """How often a text says no, leaving out the "not" of "this, not that"."""
    said = words(text)
    return sum(
        word.stem in NEGATIONS and not (word.text == "not" and n and said[n - 1].pause)
        for n, word in enumerate(said)
    )


@lru_cache(maxsize=4096)
def _rule(text: str) -> _Rule:
    clause = _REASON.split(text, maxsplit=1)[0]
    terms: list[Word] = []
    banned = conditional = False
    for word in words(_REJECTED.sub("", clause)):
        if word.stem in _DENIALS and not conditional:
            banned = not banned
        else:
            terms.append(word)
        conditional = (conditional or word.stem in _CONDITIONS) and not word.pause
    rejected = {word.stem for word in words(" ".join(_REJECTED.findall(clause)))}
    return _Rule(content(terms), banned, rejected)


def _reordered(ours: list[str], theirs: list[str]) -> bool:
    """Whether two rules read "A before B" and "B before A"."""
    (before,) = vocabulary("before")
    if before not in ours[1:-1] or sorted(ours) != sorted(theirs):
        return False
    first, then = set(ours[: ours.index(before)]), set(ours[ours.index(before) + 1 :])
    later = set(theirs[theirs.index(before) + 1 :])
    return theirs[0] != before and bool(first & later - then) and bool(then - later)


def _swap(ours: _Rule, theirs: _Rule) -> Clash | None:
    """Whether two orders are the same but for one choice, and it can only be made one way."""
    places = [n for n, (a, b) in enumerate(zip(ours.stems, theirs.stems, strict=True)) if a != b]
    if len(places) != 1:
        return None
    (place,) = places
    a, b, earlier = ours.terms[place], theirs.terms[place], ours.terms[:place]
    if a.stem in theirs.rejected or b.stem in ours.rejected:
        return Clash.DIRECT
    if not earlier or any(word.stem in _CONDITIONS for word in earlier):
        return None  # They speak of different cases.
    if a.text[0].isdigit() and b.text[0].isdigit():
        last = (
            len(ours.terms) - place <= 2
        )  # A unit may follow. In "Error 401 means...", more does.
        return Clash.DIRECT if last and earlier[0].stem not in _ADDITIVE else None
    # In "use `--frozen` with npm", npm is only the case.
    chosen = not any(word.literal for word in earlier)
    names = vocabulary(f"{a.text} {b.text}")
    rivals = len(names) == 2 and any(names <= group for group in _rivals())
    return Clash.RIVALS if chosen and rivals else None


@cache
def _rivals() -> list[frozenset[str]]:
    lines = Path(__file__).with_name("rivals.txt").read_text("utf-8").splitlines()
    return [vocabulary(line) for line in lines]
