"""Retention of events."""

import math
import time

from ...store import sessions
from ..runtime import Runtime


def expire(runtime: Runtime, latest: float = math.inf) -> None:
    """Drop the events that are past their retention."""
    with runtime.job("expire"):
        now = min(time.time(), latest)
        sessions.expire(runtime.store, now - runtime.settings.retention_days * 86400)
