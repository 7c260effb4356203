"""Reads the instruction files that an agent in some folder is given by its own harness."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from ...client.repository import up_to_top
from ...client.stamp import Stamp, stamp
from ...playbook.instructions import Instructions
from ...playbook.render import split_delivery
from ..projects import is_local

NAMES = (
    "AGENTS.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".claude/CLAUDE.md",
    "GEMINI.md",
    ".github/copilot-instructions.md",
    ".cursorrules",
)
MAX_CHARACTERS = 100_000
"""Of one file."""

Stamps = tuple[tuple[str, Stamp], ...]


def instructions(folder: str) -> Instructions:
    """What the files from a folder up to the top of its repository say, less our own section."""
    return _instructions(_stamps(folder, NAMES))


def texts(folder: str, names: Sequence[str]) -> dict[str, str]:
    """The whole text of those of them that have one of some names, by real path."""
    return _texts(_stamps(folder, names))


def _stamps(folder: str, names: Sequence[str]) -> Stamps:
    folders = up_to_top(folder) if is_local(folder) else []
    paths = (f"{each}/{name}" for each in folders for name in names)
    return tuple((path, found) for path in paths if (found := stamp(path)))


@lru_cache(maxsize=32)
def _instructions(files: Stamps) -> Instructions:
    return Instructions(*sorted(split_delivery(text)[1] for text in _texts(files).values()))


def _texts(files: Stamps) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in sorted({os.path.realpath(path) for path, _ in files if os.path.isfile(path)}):
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
            found[path] = file.read(MAX_CHARACTERS)
    return found
