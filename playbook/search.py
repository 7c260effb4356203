"""How near each bullet is to a text, by words and by meaning."""

import re
from collections.abc import Mapping, Sequence
from math import log, log10, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .bullet import Bullet, Status
from .embeddings import Lexicon, Vectors
from .postings import Postings
from .words import SMALL_TALK, VAGUE, terms, words

# bench/recall.py shows what these are worth. They were chosen on its tuning prompts alone.
WORDS_SHARE = 0.3
"""What a perfect match in words adds to a cosine."""
MEANING_BAR = (0.265, 0.045)
"""With one bullet, and more for each tenfold, since the best chance match gets better too."""
WORDS_BAR = (0.4, 0.09)
"""The same for a bullet that has no vector."""
COMPANY = 0.55
"""Once the best bullet clears its bar, those within this share of its score come along."""
VAGUE_WEIGHT = 0.3
UNSEEN_BULLETS = 30
"""Rarity is judged as if there were this many more, since in three bullets no word looks rare."""

SHORTLIST = 100
LOOKUP_TERMS = 2
EDGE = 1500
"""Characters read at each end of a long prompt. What lies between is mostly pasted."""

_SENTENCE_END = re.compile(r"(?<=[.?!:])\s+|\n|(?<=[。？！])")  # noqa: RUF001


class Part:
    """The searchable form of some bullets. It is costly, so successive indexes share it."""

    def __init__(self, bullets: Sequence[Bullet], vectors: Mapping[str, bytes]) -> None:
        self.size = len(bullets)
        self.postings = Postings([bullet.content for bullet in bullets])
        self.vectors = Vectors([vectors.get(bullet.id) for bullet in bullets] if vectors else ())
        self.active = np.array([bullet.status is Status.ACTIVE for bullet in bullets], bool)


class Search:
    """Searches parts as one list of rows, less the `stale` rows."""

    def __init__(self, parts: Sequence[Part], stale: Sequence[int], lexicon: Lexicon | None):
        self._parts: list[tuple[slice, Part]] = []
        self._size = 0
        for part in parts:
            self._parts.append((slice(self._size, self._size + part.size), part))
            self._size += part.size
        self._lexicon = lexicon
        self._current = np.ones(self._size, bool)
        self._current[list(stale)] = False
        self._active = self._current & np.concatenate([part.active for part in parts])
        self._embedded = np.zeros(self._size, bool)
        for span, part in self._parts:
            self._embedded[span][part.vectors.known] = True
        self._embedded &= self._active

    def nearest(self, text: str, n: int) -> list[int]:
        """The `n` rows that share the most telling words with a text."""
        return _best(self._by_words(terms(text)) * self._current, n).tolist()

    def relevant(self, query: str) -> dict[int, float]:
        """The active rows that bear on a query, and how strongly."""
        found: dict[int, float] = {}
        for passage, weight in _passages(query):
            if VAGUE.issuperset(terms(passage)):
                continue
            rows, strengths, clearance = self._shortlist(passage)
            if clearance * weight >= 1:
                strengths *= weight
                least = COMPANY * strengths.max()
                for row, strength in zip(rows.tolist(), strengths.tolist(), strict=True):
                    if strength >= found.get(row, least):
                        found[row] = strength
        if asked := _search_terms(query):
            for row, strength in self._lookup(asked).items():
                found[row] = found.get(row, 1) + strength
        return found

    def _shortlist(self, passage: str) -> tuple[NDArray[np.intp], NDArray[Any], float]:
        """Likely rows, their scores, and the best score less the background. The bar is at 1."""
        by_words = self._by_words(terms(passage)) * self._active
        rows = _best(by_words, SHORTLIST)
        lexicon = self._lexicon if self._embedded.any() else None
        if not lexicon or (vector := lexicon.embed(passage)) is None:
            strengths = by_words[rows] / self._bar(*WORDS_BAR)
            return rows, strengths, strengths.max(initial=0)
        rough = np.zeros(self._size, np.float32)
        for span, part in self._parts:
            rough[span][: part.vectors.size] = part.vectors.agreement(vector)
        rows = np.union1d(rows, _best(rough * self._embedded, SHORTLIST))
        vectors = np.stack([vector, lexicon.particular(vector)])
        cosines = np.zeros((len(vectors), len(rows)), np.float32)
        for span, part in self._parts:
            own = (rows >= span.start) & (rows < span.start + part.vectors.size)
            cosines[:, own] = part.vectors.cosines(vectors, rows[own] - span.start)
        strengths, particular = np.where(
            self._embedded[rows],
            (cosines + WORDS_SHARE * by_words[rows]) / self._bar(*MEANING_BAR),
            by_words[rows] / self._bar(*WORDS_BAR),
        )
        return rows, strengths, particular.max(initial=0)

    def _bar(self, lowest: float, rise: float) -> float:
        return lowest + rise * log10(max(self._size, 1))

    def _by_words(self, asked: Sequence[str]) -> NDArray[np.float32]:
        """BM25, on a scale that holds for any query and playbook: one rare word of one gives 1."""
        scores = np.zeros(self._size, np.float32)
        total, everyone = 0.0, self._size + UNSEEN_BULLETS
        for term in asked:
            found = [(span, *part.postings.find(term)) for span, part in self._parts]
            holders = sum(len(rows) for _, rows, _ in found)
            rarity = log(everyone / max(holders, 1)) / log(everyone)
            weight = rarity * (VAGUE_WEIGHT if term in VAGUE else 1)
            total += weight
            for span, rows, weights in found:
                np.add.at(scores[span], rows, weights * np.float32(weight))
        return scores / np.float32(sqrt(max(total, 1)))

    def _lookup(self, asked: Sequence[str]) -> dict[int, float]:
        """The rows that have all of some terms, however common, even inside other words."""
        scores = self._active.astype(np.float32)
        for term in asked:
            own = np.zeros(self._size, np.float32)
            for span, part in self._parts:
                rows, weights = part.postings.find(term)
                if len(term) > (3 if rows.size else 2):  # Short terms are inside too many words.
                    for other in part.postings.compounds(term):
                        own[span][part.postings.find(other)[0]] = 0.1
                own[span][rows] = weights
            scores *= own
        return {row: float(scores[row]) for row in _best(scores, SHORTLIST).tolist()}


def _search_terms(query: str) -> list[str]:
    """The terms of a query that reads as a search. "make" does, and "yes, make it" does not."""
    asked = terms(query) if len(query) < 100 else []
    idle = SMALL_TALK if len(asked) == len(words(query[:100])) else VAGUE
    return asked if len(asked) <= LOOKUP_TERMS and not idle.issuperset(asked) else []


def _passages(query: str) -> list[tuple[str, float]]:
    """A prompt and, at a discount, its first and last sentence, which the rest could drown."""
    if len(query) > 2 * EDGE:
        query = f"{query[:EDGE]}\n{query[-EDGE:]}"
    sentences = [each for each in _SENTENCE_END.split(query) if len(each) > 20]
    if len(query) < 200 or len(sentences) < 2:
        return [(query, 1)]
    return [(query, 1), (sentences[0], 0.8), (sentences[-1], 0.8)]


def _best(scores: NDArray[Any], n: int) -> NDArray[np.intp]:
    """The rows of the `n` highest scores above 0, best first."""
    floor = np.partition(scores, -n)[-n] if 0 < n < len(scores) else 0
    rows = np.flatnonzero(scores >= floor if floor else scores)
    return rows[np.argsort(-scores[rows], kind="stable")[:n]]
