"""Pairs that are worded like a contradiction.

The entailment model calls any two texts that differ in a detail contradictory: "lint Go files" and
"lint Rust files". A false conflict hides a good lesson, so it is asked only about these shapes.
"""

import re
from enum import IntEnum
from functools import cache
from itertools import groupby, product
from pathlib import Path

from ...playbook.words import stem
from .grammar import Rule, Term, rule
from .wording import synonyms, trade_places, vocabulary, words

NEGATIONS = vocabulary("not never no don't doesn't cannot can't mustn't shouldn't avoid skip stop")
EXCEPTIONS = vocabulary("unless except")
_ANTONYMS = {
    frozenset(map(stem, pair.split("/")))
    for pair in re.findall(
        r"\S+",
        """before/after enable/disable include/exclude increase/decrease allow/forbid tabs/spaces
        ascending/descending required/optional absolute/relative keep/delete keep/remove
        inclusive/exclusive single/double background/foreground over/under true/false
        pass/fail""",
    )
}
_HEDGES = {"unless", "except", "only", "but", "however", "sometimes", "also", "either"}
_ADDITIVE = vocabulary(
    "support test try check verify open expose allow accept add handle look see read mention work"
)
"""Verbs that take any number of values: "support 3.11" leaves room for "support 3.12"."""
_SWITCHES = vocabulary("enable disable include exclude increase decrease keep delete remove")
_UNITS = vocabulary(
    """ms seconds minutes hours days characters chars columns lines words spaces times retries
    attempts decimal places digits workers threads items rows results kb mb gb"""
)
_SEQUENCE = {"before", "after"}
_NUMBER = re.compile(r"v?\d[\d.,]*\w{0,3}%?|two|four|eight")


class Clash(IntEnum):
    """How firmly the wording of two texts sets them against each other."""

    NONE = 0
    PARTIAL = 1
    """They differ in more than the point at issue, or name two ways that may both work."""
    DIRECT = 2
    """One is the other turned round."""
    CODE = 3
    """They ask for rival commands or settings, which the model cannot read."""


def clash(first: str, second: str) -> Clash:
    """Whether two texts speak of the same case, and seem to ask for different things in it."""
    ours, theirs = rule(first), rule(second)
    hedged = any(word.text.lower() in _HEDGES for word in words(first) + words(second))
    if hedged or not (ours.terms and theirs.terms) or (ours.banned and theirs.banned):
        return Clash.NONE  # Two bans can both be obeyed, and so can a rule and its exception.
    if ours.banned or theirs.banned:
        if ours.stems == theirs.stems:
            cases = ours.condition and theirs.condition and ours.condition != theirs.condition
            return Clash.NONE if cases or trade_places(first, second) else Clash.DIRECT
        ban, order = (ours, theirs) if ours.banned else (theirs, ours)
        return Clash.PARTIAL if _covers(ban, order) else Clash.NONE
    if _rejects(ours, theirs) or _rejects(theirs, ours) or _reordered(ours, theirs):
        return Clash.DIRECT
    return _swap(ours, theirs)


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


def _covers(ban: Rule, order: Rule) -> bool:
    """Whether an order is one case of a ban: it has the same verb and each of its phrases."""
    banned, ordered = _phrases(ban), _phrases(order)
    if ban.verb == "use":  # "End it with a semicolon" uses one.
        ordered |= {("", phrase) for lead, phrase in ordered if lead == "with"}
        ordered -= {each for each in _phrases(order) if not each[0] and order.verb != "use"}
    elif ban.verb != order.verb and not synonyms(ban.verb, order.verb):
        return False
    elif all(lead for lead, _ in ordered):  # "Squash before merging" has an implied object.
        ordered |= {("", ("commit",))}
    return banned <= ordered and order.terms[0].lead != "if"


def _phrases(said: Rule) -> set[tuple[str, tuple[str, ...]]]:
    """A rule's phrases after its verb, each with the word that opens it."""
    rest = [term for term in said.terms if term.lead or term.stem != said.verb]
    return {
        ("" if lead in ("use", "run") else lead, tuple(term.stem for term in terms))
        for lead, terms in groupby(rest, lambda term: term.lead)
    }


def _rejects(ours: Rule, theirs: Rule) -> bool:
    """Whether one rule says "this, not that", and the other says "that" in the same case."""
    rejected = set(ours.rejected) - ours.stems - theirs.rejected
    chosen = ours.stems - theirs.stems
    return 0 < len(chosen) <= len(rejected) and theirs.stems - ours.stems == rejected


def _reordered(ours: Rule, theirs: Rule) -> bool:
    """Whether the rules read "A before B", and "B before A" or "B without A"."""
    a, b = ours.condition, theirs.condition
    odd = ours.stems ^ theirs.stems
    turned = odd == {"before", "without"} or (not odd and a & b & _SEQUENCE)
    return bool(turned and a - b - odd and b - a - odd)


def _swap(ours: Rule, theirs: Rule) -> Clash:
    """Whether two orders are the same but for one choice, and it can only be made one way."""
    if len(ours.stems ^ theirs.stems) > 6:  # Looking for synonyms takes quadratic time.
        return Clash.NONE
    gone, come = _only_in(ours, theirs), _only_in(theirs, ours)
    if len(gone) != len(come):  # "tabs" and "four spaces"
        gone, come = ([t for t in some if not _NUMBER.fullmatch(t.stem)] for some in (gone, come))
    if len(gone) != 1 or len(come) != 1 or "if" in (gone[0].lead, come[0].lead):
        return Clash.NONE
    (a,), (b,) = gone, come
    sides = [(ours, a), (theirs, b)]
    if any(said.verb in _ADDITIVE - {term.stem} and not term.code for said, term in sides):
        return Clash.NONE
    if "=" in a.stem and " " not in a.stem + b.stem:
        same = a.stem.partition("=")[0] == b.stem.partition("=")[0]
        return Clash.CODE if same and ours.verb not in _ADDITIVE else Clash.NONE
    if _are_rivals(a, b) and all(_is_chosen(*side) for side in sides):
        return Clash.CODE if a.code and b.code else Clash.DIRECT
    if all(_is_amount(*side) for side in sides):
        return Clash.DIRECT
    if a.code and b.code and _names(a).isdisjoint(_names(b)) and all(_is_sole(*s) for s in sides):
        return Clash.PARTIAL
    return Clash.NONE


def _only_in(ours: Rule, theirs: Rule) -> list[Term]:
    others = theirs.stems - ours.stems
    return [
        term
        for term in ours.terms
        if term.stem not in theirs.stems
        and (term.code or not any(synonyms(term.stem, other) for other in others))
    ]


def _names(term: Term) -> set[str]:
    parts = [part.removeprefix("./") for part in term.stem.split()]
    return set(map(stem, parts) if term.code else parts)


def _are_rivals(a: Term, b: Term) -> bool:
    """Whether each names a rival that the other lacks, unlike `uv run pytest` and `pytest`."""
    ours, theirs = _names(a), _names(b)
    return any(group & ours - theirs and group & theirs - ours for group in _rivals())


@cache
def _rivals() -> list[frozenset[str]]:
    lines = Path(__file__).with_name("rivals.txt").read_text("utf-8").splitlines()
    return [vocabulary(line) for line in lines]


def _is_chosen(said: Rule, term: Term) -> bool:
    """Whether a term is what a rule picks. In "use `--frozen` with npm", npm is only the case."""
    if term.lead in ("with", "in"):
        return not any(each.lead == "use" for each in said.terms)
    return term.lead in ("use", "run", "is", "as", "against") or term.stem in _SWITCHES


def _is_amount(said: Rule, term: Term) -> bool:
    """Whether a term is a number that a rule sets, unlike those in "Error 401" or "on 3.11"."""
    stems = ["", *(each.stem for each in said.terms), ""]
    place = stems.index(term.stem)
    return bool(_NUMBER.fullmatch(term.stem)) and (
        term.lead == "use"
        or (term.lead in ("is", "to", "at") and (term.lead, (term.stem,)) in _phrases(said))
        or stems[place - 1] == "port"
        or stems[place + 1] in _UNITS
    )


def _is_sole(said: Rule, term: Term) -> bool:
    """Whether a rule reads "it is THIS" or "use THIS to...", which leaves no room for another."""
    # Two parameters or functions, unlike two tools, often serve one end together.
    tool = term.lead == "use" and re.match(r"[\w./][^_(]*$", term.stem)
    return term.lead in ("is", "as") or bool(tool and any(t.lead == "to" for t in said.terms))
