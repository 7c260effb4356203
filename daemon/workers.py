"""Worker processes: they load what is heavy, return plain data, and exit when the work is done."""

import os
import pickle
import select
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, TypeVarTuple

from ..playbook.refusal import Refusal

T = TypeVar("T")
R = TypeVar("R")
Arguments = TypeVarTuple("Arguments")

LINGER = 15.0
"""Seconds for which a worker waits for more work, so that a model is not loaded for each call."""
TIMEOUT = 1800.0


class WorkerLost(Refusal):
    """A worker died or hung. Its work was not stored, and can be done again."""


class Workers:
    """Starts processes on demand and ends them when they are idle."""

    def __init__(self, count: int, background: bool = False) -> None:
        self.count = count
        self._background = background
        self._lock = threading.Lock()
        self._all: set[subprocess.Popen[bytes]] = set()
        self._idle: dict[subprocess.Popen[bytes], threading.Timer] = {}
        self._closed = False

    def run(
        self, function: Callable[[*Arguments], R], *arguments: *Arguments, timeout: float = TIMEOUT
    ) -> R:
        """Call a module's top-level function in a worker, and return or raise what it does."""
        process = self._take()
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump((function, arguments), process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            answer = select.poll()
            answer.register(process.stdout, select.POLLIN)
            if not answer.poll(timeout * 1000):
                raise WorkerLost(f"A worker gave no answer in {timeout:g} s and was stopped.")
            worked, value = pickle.load(process.stdout)
        except BaseException as error:
            self._end(process)
            if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                raise WorkerLost("A worker was killed before it finished.") from error
            raise
        with self._lock:
            timer = self._idle[process] = threading.Timer(LINGER, self._retire, [process])
            timer.daemon = True
            timer.start()
        if not worked:
            raise value
        return value

    def map(
        self, function: Callable[[T], R], items: Iterable[T], *, small: bool = False
    ) -> Iterator[R]:
        """Call a function on each item, in several workers at once. Results keep their order.

        A `small` job is not worth starting a worker for, and runs in this process.
        """
        if small:
            yield from map(function, items)
            return
        with ThreadPoolExecutor(self.count) as threads:
            yield from in_order(threads, lambda item: self.run(function, item), items, self.count)

    def close(self) -> None:
        """End every worker, also those at work."""
        with self._lock:
            self._closed = True
        for process in list(self._all):
            process.kill()
            process.wait()

    def _take(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise WorkerLost("sleeptime is stopping.")
            while self._idle:
                process, timer = self._idle.popitem()
                timer.cancel()
                if process.poll() is None:
                    return process
                self._end(process)
            # -P keeps the current folder, which may be anyone's repository, off the import path.
            # Libraries print prompts in their warnings, so a worker's stderr goes nowhere.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *(["idle"] if self._background else [])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            self._all.add(process)
            return process

    def _retire(self, process: subprocess.Popen[bytes]) -> None:
        with self._lock:
            if self._idle.pop(process, None):
                self._end(process)

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        self._all.discard(process)
        with suppress(OSError), process:
            process.kill()


def in_order(
    executor: Executor, function: Callable[[T], R], items: Iterable[T], ahead: int
) -> Iterator[R]:
    """Like `Executor.map`, but only so far ahead of its reader, which keeps memory bounded."""
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(executor.submit(function, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _die_with_parent() -> None:
    hangup = select.poll()
    hangup.register(0, 0)
    hangup.poll()
    os._exit(0)


def _serve() -> None:
    if "idle" in sys.argv:
        os.nice(19)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    while True:
        function, arguments = pickle.load(sys.stdin.buffer)
        answer: tuple[bool, Any]
        try:
            answer = (True, function(*arguments))
        except Refusal as refusal:
            answer = (False, refusal)
        except Exception as error:
            import traceback

            # Another library's error may not survive pickling, and its message may quote a log.
            where = traceback.extract_tb(error.__traceback__)[-1]
            what = f"{type(error).__name__} at {where.filename}:{where.lineno}"
            answer = (False, Refusal(f"A worker failed with {what}. Please report this."))
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del function, arguments, answer


if __name__ == "__main__":
    _serve()
