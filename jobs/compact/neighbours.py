"""Proposes the pairs that are worth judging. This runs in the worker."""

from collections.abc import Sequence

import numpy as np

from ...playbook.embeddings import DIMENSIONS

NEAR = 0.7
"""The cosine below which a pair does not merge."""
FAINT = 0.2
"""The cosine below which a pair is not proposed. Free rewordings are often near 0.3."""
MOST = 12
"""Neighbours for each new text. A free rewording is often behind several on the same subject."""
IN_A_CROWD = 3
"""Neighbours for a text that has `MOST` near look-alikes, as when one template made them all."""
_BLOCK = 128


def neighbours(stored: Sequence[bytes], new: int) -> dict[tuple[int, int], float]:
    """Pair each of the first `new` vectors with its nearest: their places, and the cosine."""
    matrix = np.frombuffer(b"".join(stored), np.int8).reshape(-1, DIMENSIONS).astype(np.float32)
    matrix /= np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
    pairs: dict[tuple[int, int], float] = {}
    for start in range(0, new, _BLOCK):
        for ours, cosines in enumerate(matrix[start : min(start + _BLOCK, new)] @ matrix.T, start):
            cosines[ours] = 0
            floor = np.partition(cosines, -MOST)[-MOST] if len(cosines) > MOST else 0
            near = np.flatnonzero(cosines >= max(floor, FAINT))
            nearest: list[int] = near[np.argsort(-cosines[near], kind="stable")].tolist()
            for theirs in nearest[: IN_A_CROWD if floor >= NEAR else MOST]:
                pairs[min(ours, theirs), max(ours, theirs)] = round(float(cosines[theirs]), 4)
    return pairs
