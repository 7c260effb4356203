"""Proposes the pairs that are worth judging. This runs in the worker."""

from collections.abc import Sequence

import numpy as np

from ..embeddings import DIMENSIONS

NEAR = 0.7
"""The cosine below which a pair does not merge."""
RELATED = 0.5
"""The cosine below which a pair is not worth a look."""
MOST = 8
"""Neighbours for each new text, so that a crowd of look-alikes costs linear time."""
_BLOCK = 128


def neighbours(stored: Sequence[bytes], new: int) -> list[tuple[int, int]]:
    """Pair each of the first `new` vectors with its nearest, by their places in the list."""
    matrix = np.frombuffer(b"".join(stored), np.int8).reshape(-1, DIMENSIONS).astype(np.float32)
    matrix /= np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
    pairs: set[tuple[int, int]] = set()
    for start in range(0, new, _BLOCK):
        for ours, cosines in enumerate(matrix[start : min(start + _BLOCK, new)] @ matrix.T, start):
            cosines[ours] = 0
            near = np.flatnonzero(cosines >= RELATED)
            nearest: list[int] = near[np.argsort(-cosines[near], kind="stable")[:MOST]].tolist()
            pairs.update((min(ours, theirs), max(ours, theirs)) for theirs in nearest)
    return sorted(pairs)
