"""Whether a repository's instruction files, such as AGENTS.md, already say what a bullet says."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from .bullet import Bullet
from .words import terms

NEARLY_ALL = 0.8

_NEGATION = re.compile(
    r"(?<![\w-])(?:never|not?|avoid|without|cannot|dont|instead of|rather than|\w+n['\u2019]t)"
    r"(?![\w-])|[\u274c\U0001f6ab]",
    re.IGNORECASE,
)
_WRAPPED = re.compile(r"(?<=[\w,`])\n *(?=[a-z]|`(?!``))")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_CLAUSE_END = re.compile(r"[;(|\u2014]|\s-+\s|\sbut\s|[,:]\s+(?=use|run|always|prefer)", re.I)
_HEADING = re.compile(r"#+ (.*)|(.*):\W*")
_EXACT = re.compile(r"`[^`]*`|\d+")
_IMPLIED = frozenset(terms("use run prefer make sure remember instead"))

Claim = frozenset[tuple[str, bool]]
"""A sentence's terms, each with whether it stands after a negation."""


class Instructions:
    """The text of some instruction files."""

    def __init__(self, *texts: str) -> None:
        clauses: list[str] = []
        self._answers: dict[int, bool] = {}
        """By hash, so that no bullet's text stays here after it is forgotten."""
        self._claims = defaultdict[tuple[str, bool], list[Claim]](list)
        for sentence, banned in chain.from_iterable(map(_sentences, texts)):
            clauses += [words for words, negated in _clauses(sentence, banned) if not negated]
            for term in (claim := _claim(sentence, banned)):
                self._claims[term].append(claim)
        self._advised = "\n".join(" ".join(clause.split()) for clause in clauses)

    def cover(self, bullet: Bullet) -> bool:
        """Whether they already say what a bullet does. Never so for a protected one."""
        if bullet.protected or not self._claims:
            return False
        if (key := hash((bullet.content, bullet.commands))) not in self._answers:
            self._answers[key] = self._cover(bullet)
        return self._answers[key]

    def _cover(self, bullet: Bullet) -> bool:
        if bullet.commands and all(map(self._advises, bullet.commands)):
            return True
        return all(map(self._says, _SENTENCE_END.split(bullet.content.strip())))

    def _advises(self, command: str) -> bool:
        whole = rf"(?<![\w./-]){re.escape(command)}(?![\w/-]|[.:]\w)"
        return command in self._advised and bool(re.search(whole, self._advised))

    def _says(self, sentence: str) -> bool:
        """Whether one sentence has nearly all the terms, with every number and name in code."""
        claim, exact = _claim(sentence), set(terms(" ".join(_EXACT.findall(sentence))))
        for other in {other for term in claim for other in self._claims.get(term, ())}:
            missing = claim - other
            if len(claim & other) >= NEARLY_ALL * len(claim) and not any(
                term in exact or (term, not negated) in other for term, negated in missing
            ):
                return True
        return False


def _sentences(text: str) -> Iterator[tuple[str, bool]]:
    """Each sentence, and whether it stands under a heading such as "Never do"."""
    banned = False
    for at, part in enumerate(text.split("```")):
        for line in (part if at % 2 else _WRAPPED.sub(" ", part)).splitlines():
            if heading := _HEADING.fullmatch(line.strip()):
                banned = False
            yield from ((sentence, banned) for sentence in _SENTENCE_END.split(line))
            if heading:
                banned = bool(_NEGATION.search(heading[0]))


def _clauses(sentence: str, banned: bool) -> Iterator[tuple[str, bool]]:
    for clause in _CLAUSE_END.split(sentence):
        for at, words in enumerate(_NEGATION.split(clause)):
            yield words, banned or at > 0


def _claim(sentence: str, banned: bool = False) -> Claim:
    return frozenset(
        (term, negated)
        for words, negated in _clauses(sentence, banned)
        for term in terms(words)
        if term not in _IMPLIED
    )
