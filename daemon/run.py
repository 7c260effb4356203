"""The daemon: follows logs, runs jobs when they are due, and answers calls."""

import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from filelock import FileLock, Timeout

from ..playbook.refusal import Refusal
from ..store import sessions
from . import (
    backlog,
    consult,
    cycle,
    documents,
    following,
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
from .schedule import Schedule, trigger
from .socket_server import SocketServer
from .watcher import FileWatcher, Watcher


class Daemon:
    """The jobs, and what wakes them."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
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
                "nightly": lambda: cycle.nightly(memory),
            }
        )
        self.watcher = Watcher(self.schedule.wake)
        self.files = FileWatcher(lambda _: self.schedule.once("files", time.time() + 1))
        self.network = Network(memory)
        memory.wake = self.schedule.wake
        self._embed_after, self._embed_pause = 0.0, 0

    def configure(self, new: settings.Settings) -> None:
        """Take up settings, all of them or none."""
        triggers = {
            job: trigger(name := f"{job}_schedule", getattr(new, name))
            for job in ("rescan", "reflect", "nightly")
        }
        self.network.configure(new)
        self.memory.settings = new
        backlog.record_naming(self.memory)
        for job, when in triggers.items():
            self.schedule.repeat(job, when)
        self.memory.shelf.by_meaning = new.meaning
        self.memory.shelf.clear()
        self.schedule.wake("rescan")
        self.schedule.wake("meaning")

    def tail(self) -> None:
        """Read the files that the watcher saw change."""
        spooled = f"{spool.folder(self.memory)}/"
        changed = self.watcher.take()
        logs = [path for path in changed if not path.startswith(spooled)]
        if logs != changed:
            self.schedule.wake("spool")
        if logs:
            self._ingested(ingest.catch_up(self.memory, logs))

    def rescan(self) -> None:
        """Look at every file, in case the watcher missed something."""
        sources = following.followed(self.memory)
        spool.folder(self.memory).mkdir(0o700, exist_ok=True)
        self.watcher.follow([str(spool.folder(self.memory)), *(each.path for each in sources)])
        self.schedule.wake("spool")
        self.schedule.wake("files")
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
        if time.time() >= self._embed_after:
            try:
                meaning.prepare(self.memory)
                self._embed_pause = 0
            except Refusal:  # `status` shows it
                self._embed_pause = min(4 * self._embed_pause or 15, 3600)
                self._embed_after = time.time() + self._embed_pause
        if time.time() < self._embed_after:
            self.schedule.once("meaning", self._embed_after)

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
    signal.signal(signal.SIGHUP, lambda *_: None)
    heap.tighten()
    sys.setswitchinterval(0.0005)  # a hook's call must not wait long for a job to yield
    with Memory(chosen, resident=True) as memory:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: None)
        memory.also_follow = [each.path for each in following.name(memory, paths, project, trusted)]
        operations()
        daemon = Daemon(memory)
        daemon.configure(chosen)
        with SocketServer(memory) as server:
            threading.Thread(target=server.serve_forever, args=(None,), daemon=True).start()
            daemon.schedule.start()
            notify("READY=1")
            log.info("ready", state=str(folder), pid=os.getpid())
            _attend(daemon, signals)
            notify("STOPPING=1")
            daemon.network.close()
            daemon.watcher.stop()
            daemon.files.stop()
            daemon.schedule.stop()
    log.info("stopped")


def _attend(daemon: Daemon, signals: socket.socket) -> None:
    """Feed systemd's watchdog and reload settings, until told to stop."""
    pulse = int(os.environ.get("WATCHDOG_USEC", 0)) / 4e6 or None
    store = daemon.memory.store
    while True:
        if select.select([signals], [], [], pulse)[0]:
            if signals.recv(1)[0] != signal.SIGHUP:
                return
            try:
                with daemon.memory.job("reload"):
                    daemon.configure(settings.load())
                log.info("reloaded")
            except Refusal as refusal:
                log.error("keeping the old settings", why=str(refusal))
        elif daemon.schedule.alive() and store.lock.acquire(timeout=pulse or 0):
            store.lock.release()
            notify("WATCHDOG=1")


def notify(state: str) -> None:
    """Tell systemd, if it is listening."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
