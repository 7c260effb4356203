"""Nightly housekeeping: retention, a backup and compaction."""

import math
import time

from ..store import backups
from .compact import compaction
from .cron import due_after, trigger
from .forget import tombstones
from .ingest.retention import expire
from .runtime import Runtime


def when_due(runtime: Runtime) -> float:
    """Do it if it is due, or came due while the daemon was off. Returns when to look again."""
    store, when = runtime.store, trigger("nightly_schedule", runtime.settings.nightly_schedule)
    last = store.state().nightly or math.inf
    if last > time.time():  # the first start, or the clock has been set back
        store.set_state(nightly=(last := time.time()))
    elif (due := due_after(when, last)) <= time.time():
        nightly(runtime, due)
        store.set_state(nightly=(last := time.time()))
    return min(due_after(when, last), time.time() + 86400)


def nightly(runtime: Runtime, due: float = math.inf) -> None:
    """Do it now. When it is late, it expires only what it would have when it was `due`."""
    expire(runtime, due)
    with runtime.lock(tombstones.COPIES), runtime.job("backup"):
        backups.back_up(runtime.store, "nightly")
    compaction.nightly(runtime)
