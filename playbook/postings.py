"""Which texts hold which words, weighted as in BM25."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from .words import as_term, words

SATURATION = 1.2
LENGTH_PENALTY = 0.4
MAX_COMPOUNDS = 8


class Postings:
    """An inverted index over fixed texts, built in bulk so that a hook can afford it."""

    def __init__(self, texts: Sequence[str]) -> None:
        lengths: list[int] = []

        def split() -> Iterator[list[str]]:
            for text in texts:
                found = words(text)
                lengths.append(len(found))
                yield found

        spellings = defaultdict[str, int](count().__next__)
        said = np.fromiter(map(spellings.__getitem__, chain.from_iterable(split())), np.int32)
        numbers = defaultdict[str, int](count(1).__next__, {"": 0})
        term = np.array([numbers[as_term(word)] for word in spellings], np.int32)[said]
        row = np.repeat(np.arange(len(texts), dtype=np.int32), lengths)
        stride = max(len(texts), 1)
        kept = term > 0
        pairs, times = np.unique(term[kept] * np.int64(stride) + row[kept], return_counts=True)

        self._numbers = dict(numbers)
        self._spelled = " ".join(numbers) + " "
        self._starts = np.searchsorted(pairs, np.arange(len(numbers) + 1) * stride)
        self._rows = (pairs % stride).astype(np.int32)
        # Against a fixed length, not the mean, so that a text scores the same in any company.
        damping = SATURATION * (1 + LENGTH_PENALTY * (np.array(lengths, np.float32) / 40 - 1))
        times = times.astype(np.float32)
        self._weights = (times * (SATURATION + 1) / (times + damping[self._rows])).astype("f4")

    def find(self, term: str) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The texts that hold a term, and its weight in each: about 1 for one mention."""
        number = self._numbers.get(term, 0)
        span = slice(self._starts[number], self._starts[number + 1])
        return self._rows[span], self._weights[span]

    def compounds(self, term: str) -> list[str]:
        """Some longer terms that start or end with this one: `linter` and `eslint` for `lint`."""
        found: list[str] = []
        for needle in (f" {term}", f"{term} "):
            at = self._spelled.find(needle)
            while at >= 0 and len(found) < MAX_COMPOUNDS:
                start = self._spelled.rfind(" ", 0, at + 1) + 1
                end = self._spelled.find(" ", start)
                found.append(self._spelled[start:end])
                at = self._spelled.find(needle, end)
        return [other for other in found if other != term]
