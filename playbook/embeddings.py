"""Comparing meanings without a model.

The sentence model embeds each bullet at sleep time. A query's vector is only a sum of rows from a
table, which was fitted so that such sums land where the model would put the sentence.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from .words import MAX_WORD, words

DIMENSIONS = 384
ENTRY = np.dtype([("piece", "S24"), ("scale", "<f4"), ("vector", "i1", DIMENSIONS)])
"""A row of the table, which is sorted by piece. One that continues a word starts with `##`."""
BACKGROUND = ("~0", "~1")
"""The last rows: two directions at right angles that most technical or everyday text shares."""

Vector = NDArray[np.float32]


def quantize(vectors: Vector) -> tuple[NDArray[np.int8], Vector]:
    """Round each row to a byte a number. Also return the factors that restore the rows."""
    scales = np.abs(vectors).max(axis=1) / 127
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales


def pieces(word: str, names: NDArray[np.bytes_]) -> list[int]:
    """Spell a word with the longest pieces that fit, as the model's tokenizer does.

    `names` is sorted. Searching it takes a sixth of the memory that a dict would.
    """
    rest = normalize("NFD", word).encode("ascii", "ignore")
    found: list[int] = []
    while 0 < len(rest) <= MAX_WORD:
        mark = b"##" if found else b""
        starts = np.array([mark + rest[: n + 1] for n in range(len(rest))], names.dtype)
        rows = names.searchsorted(starts)
        fitting = np.flatnonzero(names.take(rows, mode="clip") == starts)
        if not fitting.size:
            return []
        found.append(int(rows[fitting[-1]]))
        rest = rest[fitting[-1] + 1 :]
    return found


class Lexicon:
    """The table of word pieces. It comes from the model alone and holds nothing of the user's."""

    def __init__(self, names: NDArray[Any], read: Callable[[list[int]], NDArray[Any]]) -> None:
        """`names` is the table's column of pieces, and `read` gives some of its rows."""
        self._names = np.array(names)
        self._read = read
        last = read(list(range(len(names) - len(BACKGROUND), len(names))))
        self._background = last["vector"] * last["scale"][:, None]

    def embed(self, text: str) -> Vector | None:
        """A vector of length 1, or None for a text mostly in a script that the table lacks."""
        said = words(text)
        spelled = {word: pieces(word, self._names) for word in set(said)}
        counts = Counter(piece for word in said for piece in spelled[word])
        if counts.total() * 2 <= len(said):
            return None
        rows = self._read(list(counts))
        weights = rows["scale"] * np.sqrt(np.fromiter(counts.values(), np.float32))
        vector = np.einsum("i,ij->j", weights, rows["vector"])
        return vector / np.linalg.norm(vector)

    def particular(self, vector: Vector) -> Vector:
        """A vector less the background, by which any long technical prompt is near some bullet."""
        return vector - np.einsum("ki,i,kj->j", self._background, vector, self._background)


class Vectors:
    """Bullets' vectors, a byte a number.

    Products use einsum, since BLAS would wake threads that then spin in an idle daemon.
    """

    def __init__(self, stored: Sequence[bytes | None]) -> None:
        blank = bytes(DIMENSIONS)
        joined = b"".join(vector or blank for vector in stored)
        self._rows = np.frombuffer(joined, np.int8).reshape(-1, DIMENSIONS)
        self._lengths = np.sqrt(np.einsum("ij,ij->i", self._rows, self._rows, dtype=np.float32))
        self._signs = _signs(self._rows).T.copy()
        self.size = len(stored)
        self.known = np.flatnonzero(self._lengths)

    def agreement(self, vector: Vector) -> NDArray[np.uint16]:
        """For every row, how many signs agree: a rough order, at a fraction of the cost."""
        return np.bitwise_count(self._signs ^ ~_signs(vector)[:, None]).sum(0, dtype=np.uint16)

    def cosines(self, vectors: Vector, rows: NDArray[np.intp]) -> Vector:
        """The exact likeness of each vector to some rows, or 0 for a row without a vector."""
        products = np.einsum("ij,kj->ki", self._rows[rows].astype(np.float32), vectors)
        return products / np.maximum(self._lengths[rows], 1)


def _signs(vectors: NDArray[Any]) -> NDArray[np.uint64]:
    return np.packbits(vectors > 0, axis=-1).view(np.uint64)
