"""Reading what is new in a log.

The store drops events that it has seen, so reading a file again from its start is always safe.
That is the answer to everything but plain growth.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from io import BufferedIOBase, BufferedReader, FileIO
from itertools import chain, count, islice
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import Any

import msgspec
from msgspec.structs import replace

from ...playbook.errors import UserError
from ...playbook.reading import Position, Reading
from ...playbook.trace import Event, Kind, Session
from ..adapter import Adapter, Log, Record, installed, release
from .discover import probe, stamp, unrotated
from .progress import Progress
from .records import Cursor, records
from .scrub import scrub_event, scrub_session
from .stream import content, fingerprint

__all__ = ["read", "read_all", "read_each", "read_records", "stamp"]

STRETCH = 16 << 20
ROWS = 5000

_TICK = 0.01
_YEAR_3000 = 32_503_680_000

_Parsed = tuple[tuple[Session, ...], tuple[Event, ...]]


def read(position: Position) -> Reading:
    """The next stretch of a file. What is wrong with the file goes in the position's `problem`."""
    path = Path(position.path)
    try:
        mark = probe(position.path) or ""  # taken first, so that a write meanwhile counts as news
        mode = path.stat().st_mode
        if S_ISDIR(mode):
            os.scandir(path).close()
            return Reading(Position(position.path))
        if not S_ISREG(mode):  # opening a FIFO would wait for ever, or take another reader's data
            return Reading(Position(position.path, mark, problem="it is not a regular file"))
        with BufferedReader(FileIO(path), 1 << 18) as file:
            database = os.pread(file.fileno(), 16, 0) == b"SQLite format 3\0"
            return (_read_database if database else _read_json)(position, file, mark)
    except FileNotFoundError:
        problem = "its name is not UTF-8; rename it" if "\ufffd" in position.path else ""
    except OSError as error:
        problem = f"it cannot be read: {error.strerror or type(error).__name__}"
    except sqlite3.Error as error:
        problem = f"SQLite cannot read it: {getattr(error, 'sqlite_errorname', 'error')}"
    except Exception as error:  # one file must not stop the rest; the message might quote it
        problem = f"reading it raised {type(error).__name__}"
    return Reading(replace(position, stamp="", problem=problem))


def read_each(positions: Iterable[Position]) -> list[Reading]:
    """The next stretch of each of some files."""
    return [read(position) for position in positions]


def read_all(path: str | Path) -> Iterator[Reading]:
    """Every stretch of a file, from its start."""
    reading = Reading(Position(str(path)), more=True)
    while reading.more:
        yield (reading := read(reading.position))


def read_records(position: Position, source: Iterable[Record]) -> Reading:
    """Read records that come from no file, with the adapter that the position names."""
    progress = msgspec.json.decode(position.state or "{}", type=Progress)
    progress.format = position.format
    parsed = _parse(source, Path(position.path), progress, time.time())
    if progress.raised.count:
        raise UserError(f"A record broke the {position.format} adapter. Please report this.")
    return _reading(position, progress, parsed, "", more=False)


def _read_json(position: Position, file: BufferedIOBase, mark: str) -> Reading:
    stat = os.fstat(file.fileno())
    # File times move in ticks. A rewrite later in this tick would leave the stamp as it is.
    if 0 <= (age := time.time() - stat.st_ctime) < _TICK:
        time.sleep(_TICK - age)
    progress = _resume(position, stat)
    checksum = fingerprint(file, stat.st_size)
    if stat.st_size > progress.size:
        same = not progress.cursor.document
        same = same and fingerprint(file, progress.size) == progress.fingerprint
    else:
        same = (stat.st_size, stat.st_ctime_ns) == (progress.size, progress.changed)
    if not same:
        progress = Progress(release(), stat.st_ino)
    progress.size, progress.changed, progress.fingerprint = stat.st_size, stat.st_ctime_ns, checksum

    stream, cursor, start = content(file), progress.cursor, progress.cursor.offset
    # Reaching a place in a compressed file costs all that lies before, so its stretches must grow.
    until = start + (STRETCH if stream is file else max(STRETCH, start // 4))
    source: Iterable[Record] = records(stream, cursor, until)
    if not progress.format:
        source = _sniff(source, progress)
        if progress.format and start:
            progress.cursor = Cursor()
            return _reading(position, progress, ((), ()), mark, more=True)
    parsed = _parse(source, unrotated(position.path), progress, stat.st_mtime)
    if fingerprint(file, stat.st_size) != checksum:  # rewritten under us: this may mix two files
        return Reading(replace(position, stamp=""))
    more = cursor.element > 0 if cursor.document else cursor.offset >= until
    return _reading(position, progress, parsed, mark, more)


def _read_database(position: Position, file: BufferedIOBase, mark: str) -> Reading:
    path, stat = Path(position.path), os.fstat(file.fileno())
    progress = _resume(position, stat)
    taken = count()
    rows = (row for a in installed().values() if a.rows for row in a.rows(path, progress.notes))
    batch = (row for row, _ in zip(islice(rows, ROWS), taken, strict=False))
    source = batch if progress.format else _sniff(batch, progress)
    parsed = _parse(source, path, progress, stat.st_mtime)
    unknown = "it is an SQLite database with no OpenCode sessions"
    progress.cursor.obstacle = "" if progress.format else unknown
    return _reading(position, progress, parsed, mark, more=next(taken) == ROWS)


def _resume(position: Position, stat: os.stat_result) -> Progress:
    """Where the last reading stopped, unless this is another file or new code may do better."""
    fresh = Progress(release(), stat.st_ino)
    try:
        progress = msgspec.json.decode(position.state, type=Progress)
    except msgspec.DecodeError:
        return fresh
    if progress.release != release():
        # A fallback may have taken a file that now has an adapter of its own.
        adapter = installed().get(progress.format)
        if not progress.yielded or not adapter or adapter.fallback or position.problem:
            return fresh
        progress.release, progress.called = release(), True
    return progress if progress.inode == stat.st_ino else fresh


def _sniff(source: Iterable[Record], progress: Progress) -> Iterable[Record]:
    """Name the format by the first record that proves it, and give all the records back."""
    rest = iter(source)
    seen: list[Record] = []
    for record in rest:
        seen.append(record)
        for adapter in installed().values():
            if _claims(adapter, record):
                progress.format, progress.barren = adapter.name, 0
                return chain(seen, rest)
        progress.passed(record)
    return ()


def _claims(adapter: Adapter, record: Record) -> bool:
    try:
        return adapter.sniff(record)
    except Exception:  # it was shown another format's record
        return False


def _parse(source: Iterable[Record], path: Path, progress: Progress, mtime: float) -> _Parsed:
    if not progress.format:
        return (), ()
    parse, log = installed()[progress.format].parse, Log(path, progress.notes)
    sessions: dict[str, dict[str, Any]] = {}
    events: list[Event] = []
    last = None
    for record in source:
        before = len(events)
        try:
            for item in parse(record, log):
                if isinstance(item, Event):
                    if item.at is not None and 0 < item.at < _YEAR_3000:
                        progress.at = item.at
                    events.append(event := scrub_event(item, progress.at or mtime))
                    progress.yielded = True
                    progress.called = progress.called or event.kind is Kind.CALL
                    if event.session not in sessions:
                        sessions[event.session] = {"id": event.session}
                elif item != last:
                    news, last = scrub_session(item), item
                    sessions.setdefault(news["id"], {}).update(news)
        except Exception:
            progress.raised.add(progress.cursor.line)
            continue
        progress.count_calls(record)
        if len(events) > before:
            progress.barren = 0
        else:
            progress.passed(record)
    return tuple(Session(**fields) for fields in sessions.values()), tuple(events)


def _reading(old: Position, progress: Progress, parsed: _Parsed, mark: str, more: bool) -> Reading:
    state, problem = msgspec.json.encode(progress).decode(), progress.problem(old.path)
    position = Position(old.path, "" if more else mark, progress.format, state, problem)
    return Reading(position, *parsed, more)
