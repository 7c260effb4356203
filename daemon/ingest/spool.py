"""Runs that come from agents' own code. They wait in `spool/` until the store has them.

A local client leaves its runs there as it recorded them. What the daemon receives itself is parsed
and redacted first, so it never touches the disk as it came. A crash before a file is removed has
it read again, which doubles nothing.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from ...adapters.fields import first
from ...adapters.formats.spans import spans
from ...adapters.tailer import reader
from ...client import spool
from ...playbook.errors import UserError
from ...playbook.reading import Position, Reading
from ...playbook.trace import Session
from ...store import sources
from ...store.sources import File, Source
from .. import projects, token_limits
from ..isolate import isolate_failures
from ..runtime import Runtime
from ..settings import Settings
from ..wakeups import Wakeup
from . import scan
from .intake import Intake

_RECORDED, _RECEIVED, _REFUSED = ".jsonl", ".reading", ".refused"
_UNNAMED = Source("default")
"""A run that names no project and no folder is filed under its source's name."""

_spans_lock = threading.Lock()
_spans_read: WeakKeyDictionary[Runtime, Position] = WeakKeyDictionary()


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
    user: str | int = ""


class _Entry(Struct, frozen=True):
    readings: list[Reading]
    afar: bool = False

    @property
    def events(self) -> int:
        return sum(len(reading.events) for reading in self.readings)


def folder(runtime: Runtime) -> Path:
    """Where the files wait."""
    return runtime.folder / "spool"


def waiting(runtime: Runtime) -> list[Path]:
    """The files that the store does not have yet, oldest first."""
    return spool.waiting(folder(runtime), _RECORDED, _RECEIVED)


def refused(runtime: Runtime) -> list[Path]:
    """The files that could not be read."""
    return spool.waiting(folder(runtime), _REFUSED)


def receive_runs(runtime: Runtime, runs: list[Run]) -> int:
    """Make runs durable, and count their events."""
    return _keep(runtime, _read_runs(folder(runtime), runs))


def receive_spans(runtime: Runtime, batches: list[dict[str, Any]]) -> int:
    """Make spans durable, and count their events. A trace may be spread over many requests."""
    path = str(folder(runtime) / "otlp")
    with _spans_lock:
        if runtime not in _spans_read:
            with suppress(UserError):  # it only brings the notes up to date
                drain(runtime)
            stored = sources.files(runtime.store, [path]).get(path) or File(path)
            _spans_read[runtime] = Position(path, format="otel", state=stored.state)
        position, readings = _spans_read[runtime], list[Reading]()
        # A Collector sends the spans of many services together, and their ids may clash.
        for _, group in groupby(sorted(batches, key=_service), _service):
            readings.append(reader.read_records(position, [{"resourceSpans": list(group)}]))
            position = readings[-1].position
        events = _keep(runtime, readings)
        _spans_read[runtime] = position
    return events


def drain(runtime: Runtime) -> int:
    """Store what waits and remove it. Returns the number of new events."""
    if not waiting(runtime):
        return 0
    counts: list[int] = []

    def store(lists: Settings, files: Sequence[tuple[Path, _Entry]]) -> None:
        for afar, group in groupby((entry for _, entry in files), key=lambda entry: entry.afar):
            with projects.for_remote_caller(afar):
                readings = [reading for entry in group for reading in entry.readings]
                batch = [(File(each.position.path), _UNNAMED, each) for each in readings]
                counts.append(Intake(runtime, lists).store(batch))
        for path, _ in files:
            path.unlink(missing_ok=True)

    with runtime.job("spool"):
        for paths, entries in _batches(runtime):
            lists = runtime.valid_settings()  # on failure the files wait, and are not refused
            for (path, _), _ in isolate_failures(
                runtime, list(zip(paths, entries, strict=True)), partial(store, lists)
            ):
                path.rename(path.with_suffix(_REFUSED))
    return sum(counts)


def _service(batch: dict[str, Any]) -> str:
    """What the first span of one resource says of its project."""
    span = next(spans({"resourceSpans": [batch]}), None)
    return str(
        span and first(span.attributes, "sleeptime.project", "sleeptime.cwd", "service.name")
    )


def _confined(runtime: Runtime, session: Session) -> Session:
    """A limited token's session, filed for good under one of the token's projects."""
    named = (
        session.project or projects.filing(session.folder, session.remote, runtime.places).project
    )
    project = token_limits.permitted_project(runtime, named)
    return replace(session, project=project, confined=True)


def _keep(runtime: Runtime, readings: list[Reading]) -> int:
    if token_limits.permitted.get():
        readings = [
            replace(each, sessions=tuple(_confined(runtime, s) for s in each.sessions))
            for each in readings
        ]
    entry = _Entry(readings, projects.remote_caller.get())
    spool.put(folder(runtime), msgspec.msgpack.encode(entry), _RECEIVED)
    runtime.announce(Wakeup.RUN_RECORDED)
    return entry.events


def _batches(runtime: Runtime) -> Iterator[tuple[list[Path], list[_Entry]]]:
    files = waiting(runtime)
    unparsed = sum(path.stat().st_size for path in files if path.suffix == _RECORDED)
    read = runtime.workers.map(_read, files) if unparsed > scan.SMALL else map(_read, files)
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
        if events >= scan.BATCH:
            yield paths, entries
            paths, entries, events = [], [], 0
    yield paths, entries


def _read(path: Path) -> _Entry | None:
    try:
        if path.suffix == _RECEIVED:
            return msgspec.msgpack.decode(path.read_bytes(), type=_Entry)
        runs = msgspec.json.Decoder(Run).decode_lines(path.read_bytes())
        return _Entry(_read_runs(path.parent, runs))
    except (PermissionError, IsADirectoryError, ValueError, RecursionError, UserError):
        return None


def _read_runs(source: Path, runs: list[Run]) -> list[Reading]:
    # Each run stands alone, so there is nothing to remember, and no silence to report.
    position = Position(str(source), format="chat")
    records = msgspec.to_builtins(runs)
    return [replace(reader.read_records(position, [each]), position=position) for each in records]
