"""The daemon: follows logs, runs jobs when they are due, and answers calls."""

import math
import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence

from apscheduler.triggers.base import BaseTrigger
from filelock import FileLock, Timeout

from ..playbook.refusal import Refusal
from ..store import sessions, snapshot
from . import (
    backlog,
    consult,
    cycle,
    documents,
    following,
    forgetting,
    heap,
    ingest,
    keeping,
    managed,
    meaning,
    refining,
    reflection,
    settings,
    spool,
)
from .log import log
from .memory import Memory, private_folder
from .network import Network
from .operations import operations
from .pulse import Pulse, notify
from .rest import Rest
from .schedule import Schedule, due_after, trigger
from .socket_server import SocketServer
from .watcher import FileWatcher, Watcher

PATIENCE = 3
"""Seconds for which stopping waits for the transaction in progress."""


class Daemon:
    """The jobs, and what wakes them."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.rest = Rest(memory.store)
        self.schedule = Schedule(
            {
                "tail": self.tail,
                "rescan": self.rescan,
                "spool": lambda: self._ingested(spool.drain(memory)),
                "reflect": self.reflect,
                "consult": self.consult,
                "recap": lambda: keeping.recap(memory),
                "files": self.index,
                "published": self.published,
                "meaning": self.embed,
                "refine": lambda: refining.when_due(memory),
                "nightly": self.nightly,
                "plan": self.plan,
                "reload": self.reload,
                "mend": self.mend,
                "rest": self.rest.take,
            },
            memory.failing,
        )
        self.watcher = Watcher(self.schedule.wake)
        self.files = FileWatcher(lambda _: self.schedule.once("files", time.time() + 1))
        self.network = Network(memory)
        memory.wake = self.schedule.wake
        self._embed_after, self._embed_pause = 0.0, 0

    def configure(self, new: settings.Settings) -> None:
        """Take up settings, all of them or none."""
        _triggers(new)
        self.network.configure(new)
        self.memory.settings = new
        backlog.record_naming(self.memory)
        self.memory.shelf.by_meaning = new.meaning
        self.memory.shelf.clear()
        self.schedule.wake("plan")

    def reload(self) -> None:
        """Read the settings again."""
        try:
            with self.memory.job("reload"):
                self.configure(settings.load())
            log.info("reloaded")
        except Refusal as refusal:
            log.error("keeping the old settings", why=str(refusal))

    def plan(self) -> None:
        """Set the schedules by the clock as it is now, and do what was missed."""
        triggers = _triggers(self.memory.settings)
        for job in ("rescan", "reflect"):
            self.schedule.repeat(job, triggers[job])
        for job in ("rescan", "reflect", "meaning", "nightly"):
            self.schedule.wake(job)

    def mind_clock(self) -> None:
        """Plan afresh after a suspend, or when the clock has been set."""
        if self.schedule.jumped():
            self.schedule.wake("plan")

    def nightly(self) -> None:
        """Do the housekeeping if it is due, or came due while the machine or the daemon was off."""
        store, when = self.memory.store, _triggers(self.memory.settings)["nightly"]
        last = store.note("nightly", float, math.inf)
        if last > time.time():  # the first start, or the clock has been set back
            store.set_note("nightly", last := time.time())
        elif (due := due_after(when, last)) <= time.time():
            cycle.nightly(self.memory, due)
            store.set_note("nightly", last := time.time())
        self.schedule.once("nightly", min(due_after(when, last), time.time() + 86400))

    def mend(self) -> None:
        """Finish what a failed write left half done, and replace a snapshot that will not open."""
        forgetting.finish(self.memory)
        self.memory.publish()
        try:
            with snapshot.opened(self.memory.snapshot) as published:
                published.places()
        except snapshot.Unreadable:
            self.memory.shelf.mend()

    def stop(self) -> None:
        """Take on no more work."""
        self.schedule.stop()
        self.memory.workers.close()
        self.network.close()
        self.watcher.stop()
        self.files.stop()

    def tail(self) -> None:
        """Read the files that the watcher saw change."""
        spooled = f"{spool.folder(self.memory)}/"
        changed = self.watcher.take()
        logs = [path for path in changed if not path.startswith(spooled)]
        if logs != changed:
            self.schedule.wake("spool")
        if logs:
            try:
                self._ingested(ingest.catch_up(self.memory, logs))
            except Exception:
                self.watcher.give_back(logs)
                raise

    def rescan(self) -> None:
        """Look at every file, in case the watcher missed something."""
        sources = following.followed(self.memory)
        spool.folder(self.memory).mkdir(0o700, exist_ok=True)
        self.watcher.follow([str(spool.folder(self.memory)), *(each.path for each in sources)])
        self.schedule.wake("spool")
        self.schedule.wake("files")
        self.schedule.wake("mend")
        self._ingested(ingest.scan(self.memory, sources))
        managed.rewrite(self.memory)  # a file may have been busy, or checked out in an old version

    def reflect(self) -> None:
        """Learn from the sessions that are idle, and come back when the next one is."""
        began = time.time()
        try:
            if deltas := cycle.sleep(self.memory):
                log.info("curated", bullets=",".join(delta.item.id for delta in deltas[:50]))
        finally:
            self.schedule.wake("consult")
            if upcoming := [moment for moment in self._idle_times() if moment > began]:
                self.schedule.once("reflect", min(upcoming))

    def consult(self) -> None:
        """Do the work that needs the model."""
        consult.consult(self.memory, asked=False)
        keeping.consult(self.memory, asked=False)

    def index(self) -> None:
        """Follow the attached files."""
        self.files.follow(documents.watched(self.memory))
        documents.refresh(self.memory)

    def published(self) -> None:
        """Do what a changed playbook calls for."""
        self.schedule.wake("refine")
        self.schedule.wake("meaning")

    def embed(self) -> None:
        """Get new bullets ready for recall by meaning. After a failure, wait ever longer."""
        if time.monotonic() >= self._embed_after:
            try:
                meaning.prepare(self.memory)
                self._embed_pause = 0
            except Refusal:  # `status` shows it
                self._embed_pause = min(4 * self._embed_pause or 15, 3600)
                self._embed_after = time.monotonic() + self._embed_pause
        if (wait := self._embed_after - time.monotonic()) > 0:
            self.schedule.once("meaning", time.time() + wait)

    def _ingested(self, events: int) -> None:
        if events:
            log.debug("ingested", events=events)
        # The next session may start long before this one counts as idle.
        self.schedule.once("recap", time.time() + min(self.memory.settings.idle_seconds, 20))
        # With nothing new to reflect on, an outcome may still have arrived.
        self.schedule.once("reflect", min(self._idle_times(), default=time.time()))

    def _idle_times(self) -> list[float]:
        waiting = sessions.unreflected(self.memory.store)
        return [reflection.idle_at(self.memory, session) for session in waiting]


def _triggers(chosen: settings.Settings) -> dict[str, BaseTrigger]:
    return {
        job: trigger(name := f"{job}_schedule", getattr(chosen, name))
        for job in ("rescan", "reflect", "nightly")
    }


def run(paths: Sequence[str] = (), project: str = "", trusted: bool | None = None) -> None:
    """Be the daemon until SIGTERM or SIGINT."""
    chosen, folder = settings.load(), private_folder()
    alone = FileLock(folder / "daemon.lock")
    try:
        alone.acquire(blocking=False)
    except Timeout as error:
        raise Refusal(
            f"A sleeptime daemon is already running on {folder}. Stop it first, or give this one "
            "its own folder with SLEEPTIME_HOME."
        ) from error
    # A signal may land on any thread, and only this socket is sure to wake the main one.
    signals, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.fileno())
    signal.signal(signal.SIGHUP, lambda _number, _frame: None)
    heap.tighten()
    sys.setswitchinterval(0.0005)  # a hook's call must not wait long for a job to yield
    with _opened(chosen) as memory:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda _number, _frame: None)
        memory.also_follow = [each.path for each in following.name(memory, paths, project, trusted)]
        operations()
        daemon = Daemon(memory)
        daemon.configure(chosen)
        memory.excuse("reload")
        with SocketServer(memory) as server:
            threading.Thread(target=server.serve_forever, args=(None,), daemon=True).start()
            daemon.schedule.start()
            notify("READY=1")
            log.info("ready", state=str(folder), pid=os.getpid())
            _attend(daemon, signals)
            notify("STOPPING=1")
            daemon.stop()
        # Being cut short loses nothing, so long work is not waited for.
        if memory.store.lock.acquire(PATIENCE):
            memory.store.close()
        log.info("stopped")
        os._exit(0)  # Python's own exit would abort if a job's thread were still inside DuckDB


def _opened(chosen: settings.Settings) -> Memory:
    """Wait for the store. Nothing is under way yet, so a signal can end the process at once."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda _number, _frame: os._exit(0))
    try:
        return Memory(chosen, resident=True, wait=1)
    except Timeout:
        log.info("waiting for another sleeptime process to finish with the database")
        return Memory(chosen, resident=True)


def _attend(daemon: Daemon, signals: socket.socket) -> None:
    """Feed systemd's watchdog and mind the clock, until told to stop. This never takes a lock."""
    pulse = Pulse(daemon.memory.store.lock)
    while True:
        if select.select([signals], [], [], pulse.interval)[0]:
            if signals.recv(1)[0] != signal.SIGHUP:
                return
            daemon.schedule.wake("reload")
        daemon.mind_clock()
        if daemon.rest.due():
            daemon.schedule.wake("rest")
        if daemon.schedule.alive() and pulse.moving():
            notify("WATCHDOG=1")
