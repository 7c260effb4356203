"""Reads the schedules in the settings: intervals and crontab lines."""

import math
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.interval import IntervalTrigger

from ..playbook.errors import UserError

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
        raise UserError(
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
