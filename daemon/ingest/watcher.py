"""File events. They only wake us up: the periodic rescan is the truth."""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from ...adapters.tailer.discover import is_log
from ..log import failure
from ..wakeups import Wakeup

Folder = tuple[str, bool, int]
"""A path, whether to watch all below it too, and its inode."""

# Our own reads raise opened and closed events, so those are left out.
_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.FileAttribEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class Watcher(events.FileSystemEventHandler):
    """Collects the log files that have changed, and says when only a rescan will do."""

    def __init__(self, announce: Callable[[Wakeup], object]) -> None:
        self._announce = announce
        self._roots: tuple[str, ...] = ()
        self._changed: set[str] = set()
        self._deleted: set[str] = set()
        self._lock = threading.Lock()
        self._watches: dict[Folder, ObservedWatch] = {}
        self._observer = Observer()
        self._observer.start()

    def follow(self, roots: Iterable[str]) -> None:
        """Watch these files and folders. For one that is missing, watch for it to appear."""
        self._roots = tuple(roots)
        with self._lock:
            deleted, self._deleted = self._deleted, set()
        # A folder made before its parent's watch began raises no event, so look again after that.
        watched = None
        while (wanted := self._folders()) != watched:
            self._watch(watched := wanted, deleted)
            deleted = set[str]()

    def _folders(self) -> set[Folder]:
        """Each root that is a folder, and the nearest folder above it."""
        found: set[Folder] = set()
        for root in map(Path, self._roots):
            above = next(folder for folder in (*root.parents, root) if os.path.isdir(folder))
            for folder, recursive in ((above, False), (root, True)):
                with suppress(OSError):
                    if folder.is_dir():
                        found.add((str(folder), recursive, folder.stat().st_ino))
        return found

    def _watch(self, wanted: set[Folder], deleted: set[str]) -> None:
        # The watch on a deleted folder stays silent, even if a new one has the same inode.
        for key in [key for key in self._watches if key not in wanted or key[0] in deleted]:
            self._observer.unschedule(self._watches.pop(key))
        for key in wanted - self._watches.keys():
            try:
                self._watches[key] = self._observer.schedule(
                    self, key[0], recursive=key[1], event_filter=_KINDS
                )
            except OSError as error:
                failure("cannot watch, so relying on rescans", error, path=key[0])

    def take(self) -> list[str]:
        """The files that have changed since the last call."""
        with self._lock:
            changed, self._changed = self._changed, set()
        return sorted(changed)

    def give_back(self, paths: Iterable[str]) -> None:
        """Have `take` give some files again, since reading them failed."""
        with self._lock:
            self._changed.update(paths)

    def stop(self) -> None:
        """Stop watching."""
        self._observer.stop()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Note an event. This must not raise, or the observer dies."""
        source = os.fsdecode(event.src_path)
        path = os.fsdecode(event.dest_path) or source
        inside = any(path.startswith(root + "/") for root in self._roots)
        if isinstance(event, events.EventsLostEvent):
            self._announce(Wakeup.SOURCES_CHANGED)
        elif event.is_directory:
            if any(f"{root}/".startswith((path + "/", source + "/")) for root in self._roots):
                with self._lock:
                    self._deleted.add(source)
                self._announce(Wakeup.SOURCES_CHANGED)
            elif inside and isinstance(event, events.DirMovedEvent):
                self._announce(Wakeup.SOURCES_CHANGED)
        elif not isinstance(event, events.FileDeletedEvent):
            path = path.removesuffix("-wal")  # SQLite writes there first
            if path in self._roots or (inside and is_log(path)):
                with self._lock:
                    self._changed.add(path)
                self._announce(Wakeup.LOG_CHANGED)


class FileWatcher(Watcher):
    """Says when anything has changed in the attached files, hidden ones apart."""

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Note an event. This must not raise, or the observer dies."""
        if event.is_directory or isinstance(event, events.EventsLostEvent):
            super().dispatch(event)
        for path in map(os.fsdecode, (event.src_path, event.dest_path)):
            below = (path[len(r) :] for r in self._roots if f"{path}/".startswith(f"{r}/"))
            if any("/." not in each for each in below):
                self._announce(Wakeup.FILES_CHANGED)
