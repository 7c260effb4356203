"""The daemon's life: it takes its locks, serves, handles signals and stops."""

import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Sequence
from contextlib import closing

from filelock import FileLock, Timeout

from ...playbook.errors import UserError
from .. import heap, settings, startup
from ..api import operations
from ..ingest import following
from ..log import log
from ..runtime import Runtime, private_folder
from .daemon import Daemon
from .socket_server import SocketServer
from .watchdog import Watchdog, notify

TIMEOUT_SECONDS = 3
"""Seconds for which stopping waits for the transaction in progress."""


def run(paths: Sequence[str] = (), project: str = "", trusted: bool | None = None) -> None:
    """Be the daemon until SIGTERM or SIGINT."""
    chosen, folder = settings.load(), private_folder()
    only_daemon = FileLock(folder / "daemon.lock")
    try:
        only_daemon.acquire(blocking=False)
    except Timeout as error:
        raise UserError(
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
    with closing(_opened(chosen)) as runtime:
        startup.recover(runtime)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda _number, _frame: None)
        named = following.name(runtime, paths, project, trusted)
        following.temporary(runtime).update(each.path for each in named)
        operations()
        daemon = Daemon(runtime)
        daemon.configure(chosen)
        runtime.clear_error("reload")
        with SocketServer(runtime) as server:
            threading.Thread(target=server.serve_forever, args=(None,), daemon=True).start()
            daemon.schedule.start()
            notify("READY=1")
            log.info("ready", state=str(folder), pid=os.getpid())
            _supervise(daemon, signals)
            notify("STOPPING=1")
            daemon.stop()
        # Being cut short loses nothing, so long work is not waited for.
        if runtime.store.lock.acquire(TIMEOUT_SECONDS):
            runtime.store.close()
        log.info("stopped")
        os._exit(0)  # Python's own exit would abort if a job's thread were still inside DuckDB


def _opened(chosen: settings.Settings) -> Runtime:
    """Wait for the store. Nothing is under way yet, so a signal can end the process at once."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda _number, _frame: os._exit(0))
    try:
        return Runtime(chosen, resident=True, wait=1)
    except Timeout:
        log.info("waiting for another sleeptime process to finish with the database")
        return Runtime(chosen, resident=True)


def _supervise(daemon: Daemon, signals: socket.socket) -> None:
    """Feed systemd's watchdog and watch the clock, until told to stop. This never takes a lock."""
    watchdog = Watchdog(daemon.runtime.store.lock)
    while True:
        if select.select([signals], [], [], watchdog.interval)[0]:
            if signals.recv(1)[0] != signal.SIGHUP:
                return
            daemon.schedule.wake("reload")
        daemon.check_clock()
        daemon.check_settings()
        if daemon.idle_trim.due():
            daemon.schedule.wake("trim")
        if daemon.schedule.alive() and watchdog.moving():
            notify("WATCHDOG=1")
