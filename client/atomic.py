"""Writes one of our own files so that no reader, and no crash, sees half of it."""

import os
from functools import partial
from pathlib import Path

DRAFT = ".draft"
"""The suffix of a file that is still being written."""


def replace_file(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Write a file that only its owner can read. A `durable` one also survives a power cut.

    Writers of the same path must hold a lock.
    """
    draft = path.with_suffix(DRAFT)
    try:
        with open(draft, "wb", opener=partial(os.open, mode=0o600)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    if durable and os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
