"""What every operation and job is given: the open store, settings, workers and locks.

It knows no feature. A feature keeps its in-memory state through `Runtime.state`.
"""

import copy
import stat
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from ..client.places import state
from ..playbook.errors import UserError
from ..store import health, places
from ..store.damage import damaged
from ..store.database import StaleWrite, Store
from ..store.health import Health
from ..store.lock import OwnedLock
from . import projects
from .errors import explain
from .settings import Settings, Watched
from .wakeups import Wakeup
from .workers import Workers

T = TypeVar("T")


def private_folder() -> Path:
    """The state folder, which only its owner can enter."""
    folder = Path(state())
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & stat.S_ISVTX:
            raise UserError(f"{folder} is shared. Set SLEEPTIME_HOME to a folder of its own.")
        folder.chmod(0o700)
    except OSError as error:
        raise UserError(f"Cannot use {folder} for sleeptime's state: {error.strerror}.") from error
    return folder


class Runtime:
    """The open store and what goes with it. One process at a time can have it. See startup.py."""

    def __init__(self, settings: Settings, *, resident: bool = False, wait: float = -1) -> None:
        """Wait up to `wait` seconds for the store, then raise `filelock.Timeout`."""
        self.settings = settings
        self.resident = resident
        """Whether this is the daemon."""
        self.folder = private_folder()
        self.snapshot = self.folder / "playbook.duckdb"
        self._store_lock = FileLock(self.folder / "store.lock", thread_local=False)
        self._store_lock.acquire(wait)
        try:
            if self.snapshot.exists() and not (self.folder / "live.duckdb").exists():
                raise damaged(self.folder / "live.duckdb", "is missing")
            self.store = Store(self.folder / "live.duckdb")
            if resident and not self.store.state().unpublished:
                self.store.changed_bullets = set()
            self.places = places.known(self.store)
            # Kept here too, since a full or damaged store cannot record that it is.
            self._health = health.of_jobs(self.store)
        except BaseException:
            self._store_lock.release()
            raise
        self.workers = Workers(settings.workers)
        self.subscribers: list[Callable[[Wakeup], object]] = []
        """Who hears `announce`: the daemon's scheduler, or nobody."""
        self._state: dict[object, Any] = {}
        self.failing: dict[str, str] = {}
        """Why each of the daemon's jobs that is waiting to try again failed."""
        self._locks: dict[str, OwnedLock] = {}

    @property
    def settings(self) -> Settings:
        """The settings in force."""
        return self._settings.current()[0]

    @settings.setter
    def settings(self, new: Settings) -> None:
        self._settings = Watched(new)

    def valid_settings(self) -> Settings:
        """The settings. It raises if their file cannot be read, since that may exclude anything."""
        settings, problem = self._settings.current()
        if problem:
            raise UserError(f"{problem} Until that is put right, nothing is stored, sent or given.")
        return settings

    def close(self) -> None:
        """Stop the workers and release the store."""
        self.workers.close()
        self.store.close()
        self._store_lock.release()

    def with_variables(self, variables: dict[str, str]) -> "Runtime":
        """The same store, workers and locks under a caller's SLEEPTIME_* variables."""
        view = copy.copy(self)
        view._settings, view._state = Watched(self.settings, variables), dict(self._state)
        return view

    def project(self, given: str) -> str:
        """The project that a user means by an absolute folder or a plain name."""
        return projects.resolve(given, self.places)

    def batch(self, size: int) -> int:
        """A smaller batch for the daemon, since Python keeps most of its peak memory for good."""
        return size // 4 if self.resident else size

    def state(self, make: Callable[["Runtime"], T]) -> T:
        """The one value that `make` gives for this runtime, made at first use."""
        if make not in self._state:
            self._state.setdefault(make, make(self))
        return self._state[make]

    def announce(self, wakeup: Wakeup) -> None:
        """Wake the background jobs that wait for something. Without a daemon it does nothing."""
        for subscriber in self.subscribers:
            subscriber(wakeup)

    @contextmanager
    def lock(self, name: str) -> Generator[None]:
        """Hold a named lock. The lock order is named locks first, then the store's lock."""
        lock = self._locks.setdefault(name, OwnedLock())
        if self.store.lock.mine and not lock.mine:
            raise RuntimeError(f"Waiting for {name} while holding the store can deadlock.")
        if not lock.acquire(0):
            with self.workers.awaited():
                lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def job(self, name: str) -> Generator[None]:
        """Hold a job's lock, and record for `status` how it went."""
        with self.lock(name), self.recording_errors(name), projects.on_this_machine():
            with self.store.working():
                yield
            self._record(name, Health(time.time()))

    def clear_error(self, name: str) -> None:
        """Drop a job's last problem, because the work that it failed on is no longer due."""
        if (old := self._health.get(name)) and old.problem:
            self._record(name, Health(old.succeeded))

    def health(self) -> dict[str, Health]:
        """How each job that has ever run is doing."""
        known = self._health
        told = {"", *(each.problem for each in known.values())}
        return known | {
            name: Health(known.get(name, Health()).succeeded, problem)
            for name, problem in (self.failing | {"database": self.store.damage}).items()
            if problem not in told
        }

    @contextmanager
    def recording_errors(self, name: str) -> Generator[None]:
        """Have `status` show any exception under a job's name."""
        old = self._health.get(name, Health())
        try:
            yield
        except Exception as error:
            if not (isinstance(error, StaleWrite) or self.workers.closed):  # it was only cut short
                with suppress(Exception):  # the store may be what failed
                    self._record(name, Health(old.succeeded, explain(error)))
            raise

    def _record(self, name: str, latest: Health) -> None:
        with self.store.lock:
            self._health = self._health | {name: latest}
            health.put(self.store, self._health)
