"""Runs on their way to a remote daemon. Each stays on disk until the daemon has it on disk."""

import atexit
import logging
import os
import threading
import time
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

from . import spool
from .backoff import backoff
from .remote import ForbiddenError, Remote, UnacceptableError
from .wire import RefusedError

BATCH = 1 << 20
"""Bytes in a request, unless one run alone is larger."""
AT_EXIT = 2.0
"""Seconds for which a process that ends still tries to send."""

_log = logging.getLogger("sleeptime")


class Outbox:
    """Sends in a thread of its own, so that recording never waits for the network."""

    def __init__(self, remote: Remote, folder: Path) -> None:
        self.remote = remote
        self.folder = folder
        self._reset()
        atexit.register(self.flush, AT_EXIT)
        if os.name == "posix":
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._wakeup = threading.Event()
        self._started = threading.Lock()
        self._failures = 0

    def put(self, line: bytes) -> None:
        """Keep a run, and have it sent soon."""
        spool.put(self.folder, line)
        if not self._failures:  # otherwise a retry is due, and need not come any sooner
            self.wake()

    def wake(self) -> None:
        """Send what waits, also what earlier processes left."""
        self._wakeup.set()
        if self._started.acquire(blocking=False):
            with suppress(RuntimeError):  # the process is ending: the next one will send
                threading.Thread(target=self._serve, name="sleeptime", daemon=True).start()

    def flush(self, timeout: float) -> bool:
        """Wait until what waits now is sent, an attempt fails or time is up. True if it is sent."""
        deadline, failures = time.monotonic() + timeout, self._failures
        with suppress(OSError):
            left = spool.waiting(self.folder, ".jsonl")
            if left:
                self.wake()
            while left and self._failures <= failures and time.monotonic() < deadline:
                time.sleep(0.01)
                while left and not left[-1].exists():
                    left.pop()
            return not left
        return False

    def _serve(self) -> None:
        while True:
            self._wakeup.wait(backoff(self._failures, 2, 60) if self._failures else None)
            self._wakeup.clear()
            try:
                self._send_all()
                self._failures = 0
            except (OSError, RefusedError) as error:
                if not self._failures:
                    _log.warning("Runs wait in %s until they can be sent. %s", self.folder, error)
                self._failures += 1

    def _send_all(self) -> None:
        batch: dict[Path, bytes] = {}
        forbidden: list[ForbiddenError] = []
        size = 0
        for path in spool.waiting(self.folder, ".jsonl"):
            with suppress(FileNotFoundError):  # another process has sent it
                batch[path] = path.read_bytes()
                size += len(batch[path])
            if size >= BATCH:
                forbidden += self._send(batch)
                batch, size = {}, 0
        if batch:
            forbidden += self._send(batch)
        if forbidden:
            raise forbidden[0]

    def _send(self, batch: dict[Path, bytes]) -> list[ForbiddenError]:
        """Send some runs. Those of a project that this token lacks wait for one that has it."""
        try:
            self.remote.post("record", b'{"runs":[%b]}' % b",".join(batch.values()), timeout=60)
        except (UnacceptableError, ForbiddenError) as error:
            if len(batch) > 1:  # one such run must not hold up the rest for ever
                return [each for path, line in batch.items() for each in self._send({path: line})]
            if isinstance(error, ForbiddenError):
                return [error]
            (path,) = batch
            kept = path.rename(path.with_suffix(".refused"))
            _log.warning("The daemon refused the run in %s. %s", kept, error)
        for path in batch:
            path.unlink(missing_ok=True)
        return []


def outbox(remote: Remote, state: Path) -> Outbox:
    """This process's outbox for a daemon. Each has a folder, so no run goes to the wrong one."""
    return _shared(remote, state / f"outbox-{blake2b(remote.url.encode()).hexdigest()[:12]}")


_shared = cache(Outbox)
