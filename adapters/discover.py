"""Finding the files that may be logs."""

import os
from collections.abc import Iterator
from pathlib import Path

from .adapter import installed
from .tailer import stamp


def is_log(name: str) -> bool:
    return name.endswith((".jsonl", ".json", ".traj"))


def probe(path: str) -> str | None:
    try:
        return stamp(os.stat(path))
    except OSError:
        return None


def logs(root: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
        if (path == root or is_log(path.name)) and (mark := probe(str(path))):
            yield str(path), mark


def found() -> list[tuple[str, Path]]:
    return [(n, p) for n, each in installed().items() for p in each.places() if p.is_dir()]
