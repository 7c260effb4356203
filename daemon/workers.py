"""Worker processes: they load what is heavy, return plain data, and exit when the work is done."""

import gc
import os
import pickle
import shutil
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar, TypeVarTuple

from ..jobs.child import Child
from ..playbook.errors import UserError

T = TypeVar("T")
R = TypeVar("R")
Arguments = TypeVarTuple("Arguments")

LINGER = 15.0
"""Seconds for which a worker waits for more work, so that a model is not loaded for each call."""
TIMEOUT = 1800.0


unattended = ContextVar("unattended", default=False)
"""Nobody waits for this thread's work, so its workers give way to every other program."""


class WorkerLost(UserError):
    """A worker died or hung. Its work was not stored, and can be done again."""


class _Worker(Child):
    def __init__(self, *, low_priority: bool) -> None:
        self.low_priority = low_priority
        # -P keeps the current folder, which may be anyone's repository, off the import path.
        command = [sys.executable, "-P", "-m", __name__]
        if low_priority:
            command = [*(["ionice", "-tc3"] if shutil.which("ionice") else []), *command, "idle"]
        # Libraries print prompts in their warnings, so a worker's stderr goes nowhere.
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        super().__init__(command, stdin=pipe, stdout=pipe, stderr=nowhere)


class Workers:
    """Starts processes on demand and ends them when they are idle."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.closed = False
        self._lock = threading.Lock()
        self._all: set[_Worker] = set()
        self._idle: dict[_Worker, threading.Timer] = {}
        self._waiters = 0

    def run(
        self, function: Callable[[*Arguments], R], *arguments: *Arguments, timeout: float = TIMEOUT
    ) -> R:
        """Call a module's top-level function in a worker, and return or raise what it does."""
        worker = self._take()
        assert worker.stdin
        assert worker.stdout
        deadline = time.monotonic() + timeout
        alarm = _after(timeout, worker.kill)
        try:
            pickle.dump((function, arguments), worker.stdin, pickle.HIGHEST_PROTOCOL)
            worker.stdin.flush()
            worked, value = pickle.load(worker.stdout)
        except BaseException as error:
            self._end(worker)
            if not isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                raise
            if time.monotonic() >= deadline:
                raise WorkerLost(f"A worker gave no answer in {timeout:g} s.") from error
            raise WorkerLost("A worker was killed before it finished.") from error
        finally:
            alarm.cancel()
        with self._lock:
            self._idle[worker] = _after(LINGER, lambda: self._retire(worker))
        if not worked:
            raise value
        return value

    def map(
        self,
        function: Callable[[T], R],
        items: Iterable[T],
        *,
        small: bool = False,
        lost: Callable[[T, WorkerLost], R] | None = None,
    ) -> Iterator[R]:
        """Call a function on each item, in several workers at once. Results keep their order.

        A `small` job is not worth starting a worker for, and runs in this process. An item whose
        worker is lost gets a second one, and after that the result that `lost` gives.
        """

        def call(item: T) -> R:
            with suppress(WorkerLost):
                return self.run(function, item)
            try:
                return self.run(function, item)
            except WorkerLost as error:
                if self.closed or not lost:
                    raise
                return lost(item, error)

        if small:
            yield from map(function, items)
            return
        context = copy_context()
        ahead = 2 * self.count  # so that the workers go on while the caller stores results
        with ThreadPoolExecutor(self.count) as threads:
            yield from in_order(threads, lambda it: context.copy().run(call, it), items, ahead)

    @contextmanager
    def awaited(self) -> Generator[None]:
        """While a person or an agent waits for a job, that job must not give way to others."""
        waiter = not unattended.get()
        with self._lock:
            self._waiters += waiter
        try:
            yield
        finally:
            with self._lock:
                self._waiters -= waiter

    def close(self) -> None:
        """End every worker, also those at work."""
        with self._lock:
            self.closed = True
            for worker, timer in self._idle.items():
                timer.cancel()
                self._end(worker)
            self._idle.clear()
        for worker in list(self._all):
            worker.kill()
            worker.wait()

    def _take(self) -> _Worker:
        with self._lock:
            if self.closed:
                raise WorkerLost("sleeptime is stopping.")
            low_priority = (
                unattended.get() and not self._waiters
            )  # a process cannot take priority back
            for worker in [
                each for each in reversed(self._idle) if each.low_priority == low_priority
            ]:
                self._idle.pop(worker).cancel()
                if worker.poll() is None:
                    return worker
                self._end(worker)
            self._all.add(worker := _Worker(low_priority=low_priority))
            return worker

    def _retire(self, worker: _Worker) -> None:
        with self._lock:
            if self._idle.pop(worker, None):
                self._end(worker)

    def _end(self, worker: _Worker) -> None:
        self._all.discard(worker)
        worker.end()


def _after(seconds: float, action: Callable[[], object]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer


def batches(items: Iterable[T], weight: Callable[[T], int], enough: int) -> Iterator[list[T]]:
    """The items in order, in lists that each end as soon as they weigh enough."""
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        if (total := total + weight(item)) >= enough:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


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


def _serve() -> None:
    if "idle" in sys.argv:
        os.nice(19)
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # torch's threads spin when cores are busy
    gc.set_threshold(50_000)  # a batch is many objects and few cycles
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        function, arguments = pickle.load(sys.stdin.buffer)
        answer: tuple[bool, Any]
        try:
            answer = (True, function(*arguments))
        except UserError as error:
            answer = (False, error)
        except Exception as error:
            import traceback

            # Another library's error may not survive pickling, and its message may quote a log.
            where = traceback.extract_tb(error.__traceback__)[-1]
            what = f"{type(error).__name__} at {where.filename}:{where.lineno}"
            answer = (False, UserError(f"A worker failed with {what}. Please report this."))
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del function, arguments, answer


if __name__ == "__main__":
    _serve()
