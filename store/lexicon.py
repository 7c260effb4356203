"""The file behind recall by meaning. It comes from the model, and holds nothing of the user."""

import os
from pathlib import Path
from typing import Any
from weakref import finalize

import numpy as np
from numpy.typing import NDArray

from ..playbook.embeddings import ENTRY, Lexicon


def save(table: NDArray[Any], path: Path) -> None:
    """Write a table, so that a crash leaves either all of it or none."""
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        np.save(file, table)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def load(path: Path) -> Lexicon | None:
    """Open a table, unless it is missing or damaged."""
    try:
        table: np.memmap[Any, Any] = np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return None
    if table.dtype != ENTRY:
        return None
    start = table.offset

    def read(rows: list[int]) -> NDArray[Any]:
        # Through the mapping, all 11 MB would soon count as the daemon's memory.
        offsets = (start + row * ENTRY.itemsize for row in rows)
        return np.frombuffer(b"".join(os.pread(file, ENTRY.itemsize, at) for at in offsets), ENTRY)

    file = os.open(path, os.O_RDONLY)
    lexicon = Lexicon(table["piece"], read)
    finalize(lexicon, os.close, file)
    return lexicon
