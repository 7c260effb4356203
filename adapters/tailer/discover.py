"""Finding the files that may be logs, and telling cheaply whether one has changed."""

# Paths are strings here: pathlib would double the time that a scan of 50,000 files takes.

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from ...client.places import MODEL_CALLS
from ..adapter import installed, release

_LOG = re.compile(
    r"\.(?:jsonl?|ndjson|traj|log|db|sqlite3?)"
    r"(?P<rotation>(?:(?:\.reset)?[._-]\d[\dTZ._-]*)?(?:\.(?:gz|zstd?))?)\Z",
    re.IGNORECASE,
)
_IMPOSTOR = re.compile(
    rf"/tool-(results|outputs)/|/\.gemini/tmp/[^/]+/checkpoint|{MODEL_CALLS}[^/]*/"
    r"|/session-state/[0-9a-f-]{36}/(?!events\.jsonl)"
)
"""Tool output or an agent's files could pose as a log, and a saved chat as a second session.

An agent that plays the model may log that too, in a folder named after its working folder.
"""
_SKIPPED = {".git", ".hg", ".svn", "node_modules", "__pycache__", "site-packages", ".mypy_cache"}


def is_log(name: str) -> bool:
    """Whether a file met in a folder is worth reading. Its whole path tells more than its name."""
    return bool(_LOG.search(name)) and not _IMPOSTOR.search(name)


def unrotated(path: str) -> Path:
    """Where a log was written: `run.jsonl` for `run.jsonl.2.gz`."""
    match = _LOG.search(path)
    return Path(path[: match.start("rotation")] if match else path)


def stamp(stat: os.stat_result) -> str:
    """What changes when a file does, or the code that reads it."""
    return f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{release()}"


def probe(path: str) -> str | None:
    """A file's stamp, or None if it is not there."""
    try:
        mark = stamp(os.stat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return "unreadable"
    if not path.endswith((".jsonl", ".json")):
        # SQLite commits to its write-ahead log, and leaves the database itself untouched for long.
        with suppress(OSError):
            if (wal := os.stat(path + "-wal")).st_size:
                return f"{mark}:{wal.st_size}:{wal.st_mtime_ns}"
    return mark


def logs(root: Path) -> Iterator[tuple[str, str]]:
    """The path and stamp of each log under a folder, in name order, or of the one file given.

    What cannot be read is given too, so that reading it reports why.
    """
    return stamped(_walk(str(root)))


def stamped(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The path and stamp of each of some files that is there."""
    for path in paths:
        if mark := probe(path):
            # A name that is not UTF-8 could be neither stored nor shown.
            yield (path if path.isascii() else os.fsencode(path).decode(errors="replace")), mark


def found() -> list[tuple[str, Path]]:
    """The adapter's name and the folder, for each agent that has one on this machine."""
    return [
        (name, place)
        for name, adapter in installed().items()
        for place in adapter.places()
        if os.path.exists(place)
    ]


def _walk(root: str) -> Iterator[str]:
    visited: set[tuple[int, int]] = set()
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        try:
            stat = os.stat(folder)
            if (stat.st_dev, stat.st_ino) in visited:
                continue
            visited.add((stat.st_dev, stat.st_ino))
            entries = sorted(os.scandir(folder), key=attrgetter("name"))
        except OSError:  # unreadable, or the root is a file
            yield folder
            continue
        if folder != root and any(entry.name == "pyvenv.cfg" for entry in entries):
            continue
        below: list[str] = []
        for entry in entries:
            if not _is_folder(entry):
                if is_log(entry.path):
                    yield entry.path
            elif entry.name not in _SKIPPED and not _leads_up(entry, root):
                below.append(entry.path)
        waiting.extend(reversed(below))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False


def _leads_up(entry: os.DirEntry[str], root: str) -> bool:
    """A link to a folder above the root would bring in everything beside the root."""
    return entry.is_symlink() and Path(root).resolve().is_relative_to(Path(entry).resolve())
