"""Proposes the pairs that are worth judging. This runs in the worker."""

from collections.abc import Sequence

import numpy as np

from ..embeddings import DIMENSIONS

NEAR = 0.7
"""The cosine below which a pair does not merge."""
DOUBT = 0.6
"""The cosine below which a pair is not worth a person's look."""
RELATED = 0.5
"""The cosine below which a pair is not worth the built-in judge's."""
FAINT = 0.2
"""The cosine below which it is not worth a language model's. Free rewordings are often near 0.3."""
MOST = 12
"""Neighbours for each new text, so that a crowd of look-alikes costs linear time."""
_BLOCK = 128


def neighbours(stored: Sequence[bytes], new: int) -> dict[tuple[int, int], float]:
    """Pair each of the first `new` vectors with its nearest: their places, and the cosine."""
    matrix = np.frombuffer(b"".join(stored), np.int8).reshape(-1, DIMENSIONS).astype(np.float32)
    matrix /= np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
    pairs: dict[tuple[int, int], float] = {}
    for start in range(0, new, _BLOCK):
        for ours, cosines in enumerate(matrix[start : min(start + _BLOCK, new)] @ matrix.T, start):
            cosines[ours] = 0
            near = np.flatnonzero(cosines >= FAINT)
            nearest: list[int] = near[np.argsort(-cosines[near], kind="stable")[:MOST]].tolist()
            for theirs in nearest:
                pairs[min(ours, theirs), max(ours, theirs)] = round(float(cosines[theirs]), 4)
    return pairs
