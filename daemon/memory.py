"""Everything that an operation or a job works with. One process at a time has it open."""

import stat
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock
from msgspec import Struct

from ..client.places import state
from ..playbook.delta import Delta
from ..playbook.refusal import Refusal
from ..store import blocks, journal, sessions, snapshot
from ..store.damage import damaged, trouble
from ..store.database import Overtaken, Store
from ..store.turn import Turn
from . import projects
from .delivery import managed
from .delivery.shelf import Shelf
from .settings import Settings
from .workers import Workers


class Health(Struct, frozen=True):
    """How a job has been doing."""

    succeeded: float | None = None
    problem: str = ""
    """Why its last run failed or waits. Empty after a success."""


def private_folder() -> Path:
    """The state folder, which only its owner can enter."""
    folder = Path(state())
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & stat.S_ISVTX:
            raise Refusal(f"{folder} is shared. Set SLEEPTIME_HOME to a folder of its own.")
        folder.chmod(0o700)
    except OSError as error:
        raise Refusal(f"Cannot use {folder} for sleeptime's state: {error.strerror}.") from error
    return folder


class Memory:
    """The open store, with the settings, the workers and the recall indexes."""

    def __init__(self, settings: Settings, *, resident: bool = False, wait: float = -1) -> None:
        """Wait up to `wait` seconds for the store, then raise `filelock.Timeout`."""
        self.settings = settings
        self.resident = resident
        """Whether this is the daemon."""
        self.folder = private_folder()
        self.snapshot = self.folder / "playbook.duckdb"
        self._turn = FileLock(self.folder / "store.lock", thread_local=False)
        self._turn.acquire(wait)
        try:
            if self.snapshot.exists() and not (self.folder / "live.duckdb").exists():
                raise damaged(self.folder / "live.duckdb", "is missing")
            self.store = Store(self.folder / "live.duckdb")
            self.places = sessions.places(self.store)
            # Kept here too, since a full or damaged store cannot record that it is.
            self._health = self.store.note("health", dict[str, Health], {})
        except BaseException:
            self._turn.release()
            raise
        self.workers = Workers(settings.workers)
        self.shelf = Shelf(self.snapshot, by_meaning=settings.meaning, resident=resident)
        self.shelf.mend = lambda: snapshot.publish(self.store, self.snapshot)
        self.also_follow: list[str] = []
        """Sources that this run follows without their being attached."""
        self.wake: Callable[[str], object] = lambda job: None
        """Asks the daemon to run a job soon. Without a daemon it does nothing."""
        self.failing: dict[str, str] = {}
        """Why each of the daemon's jobs that is waiting to try again failed."""
        self._running: dict[str, Turn] = {}

    def __enter__(self) -> Self:
        """Finish what a crash cut short."""
        from .forget.forgetting import catch_up, finish

        try:
            catch_up(self, self.store)
            # A full disk or a bad backup must not keep `status` from saying so, or `restore` out.
            with suppress(Exception):
                finish(self)
            with suppress(Exception):
                self.publish()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.close()
        self.store.close()
        self._turn.release()

    def project(self, given: str) -> str:
        """The project that a user means by an absolute folder or a plain name."""
        return projects.resolve(given, self.places)

    def apply(self, deltas: Sequence[Delta], actor: str) -> journal.Change:
        """Apply deltas as one change, and publish it. Inside a transaction use `journal.apply`."""
        change = journal.apply(self.store, deltas, actor)
        self.publish()
        return change

    def publish(self) -> None:
        """Let readers see what has changed, if anything has."""
        with self.alone("publish"), self._noting("publish"):
            blocks.publish(self.store, self.folder)
            self.excuse("publish")
            with self.store.lock:
                if self.snapshot.exists() and not self.store.note("unpublished", bool, False):
                    return
                snapshot.publish(self.store, self.snapshot)
                self.store.set_note("unpublished", False)
                self.places = sessions.places(self.store)
                changed, self.store.changed = self.store.changed, set()
            self.shelf.refresh(changed)
        managed.rewrite(self)
        self.wake("published")

    @contextmanager
    def alone(self, name: str) -> Generator[None]:
        """Take turns with other work of a kind. Such a turn comes before the store's lock."""
        turn = self._running.setdefault(name, Turn())
        if self.store.lock.mine and not turn.mine:
            raise RuntimeError(f"Waiting for {name} while holding the store can deadlock.")
        if not turn.acquire(0):
            with self.workers.awaited():
                turn.acquire()
        try:
            yield
        finally:
            turn.release()

    @contextmanager
    def job(self, name: str) -> Generator[None]:
        """Run a job alone of its kind, and record for `status` how it went."""
        with self.alone(name), self._noting(name):
            with self.store.working():
                yield
            self._record(name, Health(time.time()))

    def excuse(self, name: str) -> None:
        """Drop a job's last problem, because the work that it failed on is no longer due."""
        if (old := self._health.get(name)) and old.problem:
            self._record(name, Health(old.succeeded))

    def health(self) -> dict[str, Health]:
        """How each job that has ever run is doing."""
        health = self._health
        told = {"", *(each.problem for each in health.values())}
        return health | {
            name: Health(health.get(name, Health()).succeeded, problem)
            for name, problem in (self.failing | {"database": self.store.damage}).items()
            if problem not in told
        }

    @contextmanager
    def _noting(self, name: str) -> Generator[None]:
        old = self._health.get(name, Health())
        try:
            yield
        except Exception as error:
            if not (isinstance(error, Overtaken) or self.workers.closed):  # it was only cut short
                with suppress(Exception):  # the store may be what failed
                    self._record(name, Health(old.succeeded, explain(error)))
            raise

    def _record(self, name: str, health: Health) -> None:
        with self.store.lock:
            self._health = self._health | {name: health}
            self.store.set_note("health", self._health)


def explain(error: BaseException) -> str:
    """An error in words that are safe to keep: another library's message may quote a log."""
    if isinstance(known := trouble(Path(state("live.duckdb")), error) or error, Refusal):
        return str(known)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"An unexpected {type(error).__name__}. Please report this."
