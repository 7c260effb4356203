"""Private folders of records that wait for a daemon.

A write is a whole new file, named only once it is on disk and never changed. So a reader may
remove any file that it has dealt with, with no lock and no way to lose a write.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from .atomic import DRAFT, replace_file

_ABANDONED = 86400
"""Seconds after which a draft's writer must have died."""


def put(folder: Path, data: bytes, suffix: str = ".jsonl") -> None:
    """Add a file. When this returns, it survives a power cut."""
    if not folder.is_dir():
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
    replace_file(folder / f"{time.time_ns():020d}-{os.urandom(6).hex()}{suffix}", data)


def waiting(folder: Path, *suffixes: str) -> list[Path]:
    """The finished files of some kinds, oldest first. Abandoned drafts are removed."""
    try:
        paths = [folder / name for name in sorted(os.listdir(folder))]
    except FileNotFoundError:
        return []
    for draft in (path for path in paths if path.suffix == DRAFT):
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - _ABANDONED:
                draft.unlink()
    return [path for path in paths if path.suffix in suffixes]
