"""Reads the instruction files that an agent in some folder is given by its own harness."""

import os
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


def instructions(folder: str) -> Instructions:
    """What the files from a folder up to the top of its repository say, less our own section."""
    folders = up_to_top(folder) if is_local(folder) else []
    paths = (f"{each}/{name}" for each in folders for name in NAMES)
    return _read(tuple((path, found) for path in paths if (found := stamp(path))))


@lru_cache(maxsize=32)
def _read(files: tuple[tuple[str, Stamp], ...]) -> Instructions:
    texts: list[str] = []
    for path in {os.path.realpath(path) for path, _ in files if os.path.isfile(path)}:
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
            texts.append(split_delivery(file.read(MAX_CHARACTERS))[1])
    return Instructions(*sorted(texts))
