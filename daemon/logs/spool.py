"""Runs that come from agents' own code. They wait in `spool/` until the store has them.

A local client leaves its runs there as it recorded them. What the daemon receives itself is parsed
and redacted first, so it never touches the disk as it came. A crash before a file is removed has
it read again, which doubles nothing.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from ...adapters import tailer
from ...client import spool
from ...playbook.reading import Position, Reading
from ...playbook.refusal import Refusal
from ...store import sources
from ...store.sources import File, Source
from .. import projects
from ..isolating import culprits
from ..memory import Memory
from . import ingest
from .intake import Intake

_RECORDED, _RECEIVED, _REFUSED = ".jsonl", ".reading", ".refused"
_UNNAMED = Source("default")
"""A run that names no project and no folder is filed under its source's name."""

_spans_lock = threading.Lock()
_spans_read: WeakKeyDictionary[Memory, Position] = WeakKeyDictionary()


class Run(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A run so far, or only how it ended. It may repeat messages that were recorded before."""

    session_id: Annotated[str, Meta(min_length=1, max_length=500)]
    messages: list[dict[str, Any]] = []
    project: str = ""
    cwd: str = ""
    remote: str = ""
    task_id: str | int = ""
    outcome: bool | Annotated[float, Meta(ge=0, le=1)] | None = None
    truth: str = ""
    timestamp: float | str | None = None


class _Entry(Struct, frozen=True):
    readings: list[Reading]
    afar: bool = False

    @property
    def events(self) -> int:
        return sum(len(reading.events) for reading in self.readings)


def folder(memory: Memory) -> Path:
    """Where the files wait."""
    return memory.folder / "spool"


def waiting(memory: Memory) -> list[Path]:
    """The files that the store does not have yet, oldest first."""
    return spool.waiting(folder(memory), _RECORDED, _RECEIVED)


def refused(memory: Memory) -> list[Path]:
    """The files that could not be read."""
    return spool.waiting(folder(memory), _REFUSED)


def receive_runs(memory: Memory, runs: list[Run]) -> int:
    """Make runs durable, and count their events."""
    return _keep(memory, _read_runs(folder(memory), runs))


def receive_spans(memory: Memory, batches: list[dict[str, Any]]) -> int:
    """Make spans durable, and count their events. A trace may be spread over many requests."""
    path = str(folder(memory) / "otlp")
    with _spans_lock:
        if memory not in _spans_read:
            with suppress(Refusal):  # it only brings the notes up to date
                drain(memory)
            stored = sources.files(memory.store, [path]).get(path) or File(path)
            _spans_read[memory] = Position(path, format="otel", state=stored.state)
        reading = tailer.read_records(_spans_read[memory], [{"resourceSpans": batches}])
        events = _keep(memory, [reading])
        _spans_read[memory] = reading.position
    return events


def drain(memory: Memory) -> int:
    """Store what waits and remove it. Returns the number of new events."""
    if not waiting(memory):
        return 0
    counts: list[int] = []

    def store(files: Sequence[tuple[Path, _Entry]]) -> None:
        for afar, group in groupby((entry for _, entry in files), key=lambda entry: entry.afar):
            with projects.from_afar(afar):
                readings = [reading for entry in group for reading in entry.readings]
                batch = [(File(each.position.path), _UNNAMED, each) for each in readings]
                counts.append(Intake(memory).store(batch))
        for path, _ in files:
            path.unlink(missing_ok=True)

    with memory.job("spool"):
        for paths, entries in _batches(memory):
            for (path, _), _ in culprits(memory, list(zip(paths, entries, strict=True)), store):
                path.rename(path.with_suffix(_REFUSED))
    return sum(counts)


def _keep(memory: Memory, readings: list[Reading]) -> int:
    entry = _Entry(readings, projects.afar.get())
    spool.put(folder(memory), msgspec.msgpack.encode(entry), _RECEIVED)
    memory.wake("spool")
    return entry.events


def _batches(memory: Memory) -> Iterator[tuple[list[Path], list[_Entry]]]:
    files = waiting(memory)
    unparsed = sum(path.stat().st_size for path in files if path.suffix == _RECORDED)
    read = memory.workers.map(_read, files) if unparsed > ingest.SMALL else map(_read, files)
    paths: list[Path] = []
    entries: list[_Entry] = []
    events = 0
    for path, entry in zip(files, read, strict=True):
        if entry is None:
            path.rename(path.with_suffix(_REFUSED))
            continue
        paths.append(path)
        entries.append(entry)
        events += entry.events + 1
        if events >= ingest.BATCH:
            yield paths, entries
            paths, entries, events = [], [], 0
    yield paths, entries


def _read(path: Path) -> _Entry | None:
    try:
        if path.suffix == _RECEIVED:
            return msgspec.msgpack.decode(path.read_bytes(), type=_Entry)
        runs = msgspec.json.Decoder(Run).decode_lines(path.read_bytes())
        return _Entry(_read_runs(path.parent, runs))
    except (PermissionError, IsADirectoryError, ValueError, RecursionError, Refusal):
        return None


def _read_runs(source: Path, runs: list[Run]) -> list[Reading]:
    # Each run stands alone, so there is nothing to remember, and no silence to report.
    position = Position(str(source), format="chat")
    records = msgspec.to_builtins(runs)
    return [replace(tailer.read_records(position, [each]), position=position) for each in records]
