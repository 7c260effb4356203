"""Finds the files that have news, and has them read and stored."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain
from pathlib import Path

from msgspec.structs import astuple, replace

from ...adapters.tailer import discover, reader
from ...playbook.reading import Position, Reading
from ...store import sessions, sources
from ...store.sources import File, Source
from ..errors import explain
from ..isolate import isolate_failures
from ..progress import report
from ..runtime import Runtime
from ..workers import Workers, batches
from . import cluster, deleted_folders
from .following import source_of
from .intake import Intake
from .screening import Screening

SMALL = 2 << 20
"""New bytes that are not worth starting a worker for."""
TRIP = 16 << 20
"""New bytes in one trip to a worker."""
BATCH = 20_000
"""Events in one transaction."""


def scan(runtime: Runtime, chosen: Sequence[Source], address: str = "") -> int:
    """Store all that is new in some sources, and count the new events.

    Given a Dask scheduler's address, its workers do the reading.
    """
    roots = [source.path for source in chosen]
    with (
        runtime.job("ingest"),
        cluster.connect(address, roots) if address else nullcontext() as read,
    ):
        _readmit(runtime)
        stamps = {path: stamp for root in roots for path, stamp in discover.logs(Path(root))}
        # A file that has gone, or a folder that can be read again, is no longer a problem.
        within = tuple(f"{root}/" for root in roots)
        troubled = [file.path for file in sources.troubled(runtime.store)]
        if gone := [p for p in troubled if p not in stamps and f"{p}/".startswith(within)]:
            sources.rewind(runtime.store, gone)
        return _ingest(runtime, stamps, read)


def catch_up(runtime: Runtime, paths: Iterable[str]) -> int:
    """Store what is new in some files."""
    with runtime.job("ingest"):
        return _ingest(runtime, dict(discover.stamped(paths)))


def _ingest(runtime: Runtime, stamps: dict[str, str], read: cluster.Reader | None = None) -> int:
    store = runtime.store
    old = sources.stamps(store, list(stamps))
    changed = [path for path, stamp in stamps.items() if old.get(path) != stamp]
    if not changed:
        return 0
    known = sources.files(store, changed)
    named = {source.path: source for source in sources.sources(store)}
    files = [known.get(path) or File(path) for path in changed]
    sizes = [_size(file.path) for file in files]
    news = {
        file.path: size - file.size if size > file.size else size
        for file, size in zip(files, sizes, strict=True)
    }
    files = [replace(file, size=size) for file, size in zip(files, sizes, strict=True)]
    read = read or partial(_read, runtime.workers, news)
    total, finished, began = 0, 0, time.time()
    while files:
        unfinished: list[str] = []
        batch: list[tuple[File, Source, Reading]] = []
        events = 0
        positions = [Position(*astuple(file)[: len(Position.__struct_fields__)]) for file in files]
        for file, reading in zip(files, read(positions), strict=True):
            batch.append((file, source_of(file.path, named), reading))
            events += len(reading.events) + 1
            if reading.more:
                unfinished.append(file.path)
            else:
                finished += 1
            if events >= runtime.batch(BATCH) or file is files[-1]:
                total += _store(runtime, batch, unfinished)
                batch, events = [], 0
            report("Reading logs", finished, len(changed))
        again = sources.files(store, unfinished)
        files = [again[path] for path in unfinished]
    if total:
        deleted_folders.refile(runtime, began)
    return total


def _read(
    workers: Workers, news: dict[str, int], positions: Iterable[Position]
) -> Iterator[Reading]:
    """Read files many at a time, since a trip to a worker costs more than a small file does."""

    def singly(trip: list[Position], _: Exception) -> list[Reading]:
        return list(workers.map(reader.read, trip, lost=_lost))

    trips = batches(positions, lambda each: max(news[each.path], TRIP // 500), TRIP)
    small = sum(news.values()) <= SMALL
    return chain.from_iterable(workers.map(reader.read_each, trips, small=small, lost=singly))


def _store(
    runtime: Runtime, batch: Sequence[tuple[File, Source, Reading]], unfinished: list[str]
) -> int:
    """Store readings. A file that cannot be stored keeps its place, until the next scan."""
    counts: list[int] = []
    lists = runtime.valid_settings()
    for (file, source, _), error in isolate_failures(
        runtime, batch, lambda some: counts.append(Intake(runtime, lists).store(some))
    ):
        problem = f"it could not be stored. {explain(error)}"
        stuck = replace(file, stamp="", problem=problem, source=source.path)
        sources.put_files(runtime.store, [stuck])
        if file.path in unfinished:
            unfinished.remove(file.path)
    return sum(counts)


def _lost(position: Position, error: Exception) -> Reading:
    return Reading(replace(position, stamp="", problem=f"it could not be read. {error}"))


def _size(path: str) -> int:
    with suppress(OSError):
        return os.path.getsize(path)
    return 0


def _readmit(runtime: Runtime) -> None:
    """Have files read again if they hold sessions that are no longer excluded."""
    files = [file for file in sources.troubled(runtime.store) if file.withheld]
    known = sessions.sessions(runtime.store, {id for file in files for id in file.withheld})
    screening = Screening(runtime, runtime.valid_settings(), known)
    free = {id for id, session in known.items() if not screening.withholds(session)}
    if free:
        sources.rewind(runtime.store, [file.path for file in files if free & set(file.withheld)])
