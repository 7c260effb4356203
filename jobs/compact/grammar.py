"""Reads a bullet's first clause as a rule: what it orders or bans, and in which case."""

import re
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from ...playbook.words import stem
from .wording import FILLER, vocabulary

_TOKEN = re.compile(r'`[^`]+`|"[^"]*"|[.;:!,](?!\S)|[^\s`]*[^\s`.;:!,]')
_ENDS = {*".;:!", "because", "since", "otherwise", "so", "even", "\N{EM DASH}", "-"}
_DENIALS = {"not", "never", "no", "avoid", "don't", "doesn't", "cannot", "can't", "shouldn't"}
_CONTRASTS = {"instead", "rather", "over"}
_ORDERINGS = {"before", "after", "until", "without"}
_CONDITIONS = _ORDERINGS | {"if", "when", "whenever", "while", "once", "who"}
_LEADS = {"to", "in", "on", "at", "by", "for", "with", "from", "as", "into", "against", "up"}
_ALIKE = dict.fromkeys(("is", "are", "be", "lives", "live"), "is") | {
    "using": "with",
    "requires": "use",
}
_USES = vocabulary("use run prefer")
_LIGHT = FILLER | _USES | vocabulary("than can may all any every each project repo repository code")


class Term(Struct, frozen=True):
    """A word that carries meaning, or a whole piece of code."""

    stem: str
    code: bool
    lead: str
    """What opens its phrase: a preposition, "is", "use", "run", "if" for a condition, or none."""


class Rule(Struct, frozen=True):
    """What a bullet asks for, without its reasons."""

    terms: tuple[Term, ...]
    banned: bool
    rejected: frozenset[str]
    """The "that" of "this, not that"."""

    @property
    def stems(self) -> set[str]:
        """Its terms in no order."""
        return {term.stem for term in self.terms}

    @property
    def condition(self) -> set[str]:
        """The terms that say when it holds."""
        return {term.stem for term in self.terms if term.lead == "if"}

    @property
    def verb(self) -> str:
        """What it says to do. A statement has its subject's first word here."""
        first = next((term for term in self.terms if term.lead != "if"), None)
        return first.stem if first and not first.lead else "use"


@lru_cache(maxsize=4096)
def rule(text: str) -> Rule:
    """Parse a bullet."""
    terms: list[Term] = []
    rejected: list[Term] = []
    into, lead, banned = terms, "", False
    tokens = _TOKEN.findall(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    for last, token in pairwise(["", *tokens]):
        word = _ALIKE.get(token.lower(), token.lower())
        if word in _ENDS:
            break
        ordered = any(term.lead != "if" for term in terms)
        if word in _CONTRASTS or (word in _DENIALS and last == "," and ordered):
            into = rejected
        elif word == ",":
            into, lead = terms, ""
        elif word in _CONDITIONS or (word in _LEADS and not last):
            lead = "if"
            into += [Term(word, False, lead)] if word in _ORDERINGS else []
        elif word in _DENIALS and lead != "if":
            banned = not banned
            lead = "use" if word == "avoid" else lead
        elif word in _LEADS or word == "is":
            lead = lead if lead == "if" or (lead == "is" and word in ("at", "in")) else word
        elif stem(word) in _USES:
            lead = lead or ("run" if stem(word) == "run" else "use")
        elif stem(word) not in _LIGHT and word != "changes":
            bare = token.strip("`")
            into.append(Term(stem(word) if token[0].isalpha() else bare, bare != token, lead))
    return Rule(tuple(terms), banned, frozenset(term.stem for term in rejected))
