"""The daemon's life: it takes its locks, serves, heeds signals and stops."""

import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Sequence

from filelock import FileLock, Timeout

from ...playbook.refusal import Refusal
from .. import settings
from ..log import log
from ..logs import following
from ..memory import Memory, private_folder
from ..operations import operations
from . import heap
from .duties import Daemon
from .pulse import Pulse, notify
from .socket_server import SocketServer

PATIENCE = 3
"""Seconds for which stopping waits for the transaction in progress."""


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
