"""What a log format must provide. Ours register through the same entry point as anyone's."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from ..playbook.trace import Event, Session

_GROUP = "sleeptime.adapters"

Record = dict[str, Any]
"""One JSON object: a line, a whole document, or an element of a top-level array."""


@dataclass(frozen=True)
class Log:
    """The file that a record came from."""

    path: Path
    """Without any suffix from rotation or compression, so that ids made from it do not change."""
    state: dict[str, Any]
    """Carried from record to record, and across restarts as JSON. Keep ids here, never text."""


@dataclass(frozen=True)
class Adapter:
    """A log format."""

    name: str
    sniff: Callable[[Record], bool]
    """Whether this record proves that its file is in this format."""
    parse: Callable[[Record, Log], Iterable[Session | Event]]
    """Called on each record in turn, from the file's first. Yields nothing for unknown ones."""
    places: Callable[[], Iterable[Path]] = tuple
    """The folders where this agent keeps its logs, whether or not they exist."""
    fallback: bool = False
    """Sniffed only after the others, because the shape is a common one."""
    rows: Callable[[Path, dict[str, Any]], Iterable[Record]] | None = None
    """For a log that is an SQLite file: its new records, given the state of the last reading."""


@cache
def installed() -> dict[str, Adapter]:
    """Every adapter by name, in the order in which they are sniffed."""
    found: list[Adapter] = [point.load() for point in entry_points(group=_GROUP)]
    return {each.name: each for each in sorted(found, key=lambda each: (each.fallback, each.name))}


@cache
def release() -> str:
    """A short mark that changes when an adapter is added, removed or upgraded."""
    points = entry_points(group=_GROUP)
    names = sorted(f"{point.value} {point.dist and point.dist.version}" for point in points)
    return f"{zlib.crc32(' '.join(names).encode()):x}"
