"""Runs the jobs of loop.py: when something wakes them, on their schedules, and to retry."""

import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from ...client.backoff import backoff
from ...store.database import StaleWrite
from ..cron import trigger
from ..errors import explain
from ..log import failure
from ..loop import Job
from ..runtime import Runtime
from ..wakeups import Wakeup
from ..workers import unattended


class Schedule:
    """Gives each job a thread. A job that is woken while it runs goes again afterwards."""

    def __init__(self, runtime: Runtime, jobs: Sequence[Job]) -> None:
        self._runtime, self._jobs = runtime, jobs
        self._woken = {job.name: threading.Event() for job in jobs}
        self._threads = [
            threading.Thread(target=self._serve, args=[job], name=job.name, daemon=True)
            for job in jobs
        ]
        self._stopped = False
        self._offset = time.time() - time.monotonic()
        # Timers only wake our threads, so they need none of their own. With the default
        # grace time, one that came due while the machine slept would be dropped.
        self._timers: Any = BackgroundScheduler(
            executors={"default": DebugExecutor()},
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )
        runtime.subscribers.append(self._announced)

    def start(self) -> None:
        """Begin to run jobs."""
        self._timers.start()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Start no more jobs."""
        self._stopped = True
        self._timers.shutdown(wait=False)

    def alive(self) -> bool:
        """Whether jobs can still be run."""
        return bool(self._timers.running) and all(thread.is_alive() for thread in self._threads)

    def clock_jumped(self) -> bool:
        """Whether the clock was set, or the machine slept, since the last call."""
        old, self._offset = self._offset, time.time() - time.monotonic()
        return abs(self._offset - old) > 5

    def wake(self, name: str) -> None:
        """Run a job as soon as it is free."""
        self._woken[name].set()

    def _announced(self, wakeup: Wakeup) -> None:
        settings = self._runtime.settings
        for job in self._jobs:
            if wakeup is Wakeup.STARTED and job.every:
                when = trigger(job.every, getattr(settings, job.every))
                self._timers.add_job(
                    self.wake, when, [job.name], id=job.name, replace_existing=True
                )
            if wakeup in job.on and job.debounce:
                self._wake_at(job, time.time() + job.debounce(settings), "next")
            elif wakeup in job.on:
                self.wake(job.name)

    def _wake_at(self, job: Job, at: float, timer: str) -> None:
        """Set one of a job's timers, in place of the time that it had."""
        moment, id = datetime.fromtimestamp(at, UTC), f"{job.name} {timer}"
        self._timers.add_job(
            self.wake, "date", [job.name], id=id, replace_existing=True, run_date=moment
        )

    def _serve(self, job: Job) -> None:
        woken, failures = self._woken[job.name], 0
        unattended.set(True)
        while woken.wait():
            time.sleep(0.05)  # a burst of wake-ups is one run
            woken.clear()
            if self._stopped:
                return
            try:
                if isinstance(again := job.run(self._runtime), float):
                    self._wake_at(job, again, "next")
                failures = 0
                self._runtime.failing.pop(job.name, None)
            except StaleWrite:
                woken.set()
            except Exception as error:
                if self._stopped:
                    return
                failure("job failed", error, job=job.name)
                self._runtime.failing[job.name] = explain(error)
                failures += 1
                if job.costly:
                    time.sleep(backoff(failures, 30, 3600))
                    woken.set()
                else:
                    self._wake_at(job, time.time() + backoff(failures, 5, 3600), "retry")
