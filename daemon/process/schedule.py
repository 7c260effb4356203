"""When jobs run: on interval and cron schedules, and when something wakes them."""

import math
import re
import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.interval import IntervalTrigger

from ...playbook.refusal import Refusal
from ...store.database import Overtaken
from ..log import failure
from ..memory import explain
from ..workers import unattended

_INTERVAL = re.compile(r"(\d+(?:\.\d+)?) ?([smhd])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")


def trigger(setting: str, text: str) -> BaseTrigger:
    """The trigger for an interval such as `15m`, or for a crontab line in local time."""
    try:
        if (match := _INTERVAL.fullmatch(text.strip())) and float(match[1]):
            return IntervalTrigger(seconds=float(match[1]) * _SECONDS[match[2]])  # pyright: ignore
        *rest, weekdays = text.split()
        return CronTrigger.from_crontab(" ".join([*rest, _by_name(weekdays)]))  # pyright: ignore
    except (ValueError, OverflowError) as error:
        raise Refusal(
            f'`{setting}` is {text!r}, which is neither an interval such as "15m" nor a '
            'crontab line such as "0 3 * * *".'
        ) from error


def due_after(when: BaseTrigger, last: float) -> float:
    """When a job that last ran at some time was next due."""
    moment = datetime.fromtimestamp(last, UTC)
    clock: Any = when
    due = clock.get_next_fire_time(moment, moment + timedelta(seconds=1))
    return due.timestamp() if due else math.inf


def _by_name(weekdays: str) -> str:
    """APScheduler counts days from Monday, and crontabs from Sunday."""

    def names(match: re.Match[str]) -> str:
        first, last = (0, 6) if match[1] == "*" else (int(match[1]), int(match[2] or match[1]))
        if last > 7:
            raise ValueError(last)
        return ",".join(_DAYS[day % 7] for day in range(first, last + 1, int(match[3] or 1)))

    return re.sub(r"(\d+|\*)(?:-(\d+))?(?:/(\d+))?", names, weekdays)


class Schedule:
    """Gives each job a thread. A job that is woken while it runs goes again afterwards."""

    def __init__(self, jobs: Mapping[str, Callable[[], object]], failing: dict[str, str]) -> None:
        """`failing` is kept up to date with why each job's last run failed."""
        self._failing = failing
        self._bells = {name: threading.Event() for name in jobs}
        self._threads = [
            threading.Thread(target=self._serve, args=(name, job), name=name, daemon=True)
            for name, job in jobs.items()
        ]
        self._stopped = False
        self._offset = time.time() - time.monotonic()
        # Triggers only ring bells, so they need no threads of their own. With the default
        # grace time, one that came due while the machine slept would be dropped.
        self._clock: Any = BackgroundScheduler(
            executors={"default": DebugExecutor()},
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )

    def start(self) -> None:
        """Begin to run jobs."""
        self._clock.start()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Start no more jobs."""
        self._stopped = True
        self._clock.shutdown(wait=False)

    def alive(self) -> bool:
        """Whether jobs can still be run."""
        return bool(self._clock.running) and all(thread.is_alive() for thread in self._threads)

    def jumped(self) -> bool:
        """Whether the clock was set, or the machine slept, since the last call."""
        old, self._offset = self._offset, time.time() - time.monotonic()
        return abs(self._offset - old) > 5

    def wake(self, job: str) -> None:
        """Run a job as soon as it is free."""
        self._bells[job].set()

    def repeat(self, job: str, when: BaseTrigger) -> None:
        """Run a job on a schedule, in place of the one that it had."""
        self._clock.add_job(self.wake, when, [job], id=job, replace_existing=True)

    def once(self, job: str, at: float, why: str = "once") -> None:
        """Run a job at a time, in place of the time that was set before for the same reason."""
        moment = datetime.fromtimestamp(at, UTC)
        self._clock.add_job(
            self.wake, "date", [job], id=f"{job} {why}", replace_existing=True, run_date=moment
        )

    def _serve(self, name: str, job: Callable[[], object]) -> None:
        bell, failures = self._bells[name], 0
        unattended.set(True)
        while bell.wait():
            time.sleep(0.05)  # a burst of wake-ups is one run
            bell.clear()
            if self._stopped:
                return
            try:
                job()
                failures = 0
                self._failing.pop(name, None)
            except Overtaken:
                bell.set()
            except Exception as error:
                if not self._stopped:
                    failure("job failed", error, job=name)
                    self._failing[name] = explain(error)
                    self.once(name, time.time() + min(5 << failures, 3600), "retry")
                    failures += 1
