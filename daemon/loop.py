"""The daemon's loop: each background job, and what wakes it. Start reading here.

Logs are ingested, reflected on once their session is idle, curated into bullets and published.
process/schedule.py runs this table, and learn/once.py takes the same steps once.
"""

from collections.abc import Callable
from dataclasses import dataclass

from . import nightly, startup
from .compact import compaction
from .context import indexing, upkeep
from .ingest import tail
from .ingest.watcher import FileWatcher
from .log import log
from .publish import managed_files
from .recall import embed
from .reflect import reflection, with_model
from .runtime import Runtime
from .settings import Settings
from .wakeups import Wakeup as On


@dataclass(frozen=True)
class Job:
    """Work for one thread. When it fails it is retried, with exponential back-off."""

    name: str
    run: Callable[[Runtime], object]
    """If it returns a float, that is the Unix time at which to run it again."""
    on: tuple[On, ...]
    every: str = ""
    """The setting that holds its schedule, if it has one."""
    debounce: Callable[[Settings], float] | None = None
    """Seconds without a further wake-up to wait for."""
    costly: bool = False
    """After a failure it ignores wake-ups until its retry is due."""


def file_watcher(runtime: Runtime) -> FileWatcher:
    """Make the watcher of attached files. `runtime.state` keeps the one that is running."""
    return FileWatcher(lambda _: runtime.announce(On.FILES_CHANGED))


def _reflect(runtime: Runtime) -> None:
    if deltas := reflection.reflect_and_curate(runtime):
        log.info("curated", bullets=",".join(delta.item.id for delta in deltas[:50]))


def _ask_model(runtime: Runtime) -> None:
    with_model.reflect_with_model(runtime, asked=False)
    upkeep.update_with_model(runtime, asked=False)


def _index_files(runtime: Runtime) -> None:
    runtime.state(file_watcher).follow(indexing.watched(runtime))
    indexing.refresh(runtime)


def _repair(runtime: Runtime) -> None:
    startup.repair(runtime)
    managed_files.rewrite(runtime)  # a file may have been busy, or checked out in an old version


JOBS = (
    # Ingest. Each announces INGESTED, and `rescan` also RESCANNED.
    Job("tail", tail.tail, (On.LOG_CHANGED,)),
    Job("rescan", tail.rescan, (On.STARTED, On.SOURCES_CHANGED), every="rescan_schedule"),
    Job("spool", tail.drain_spool, (On.RUN_RECORDED, On.RESCANNED)),
    # Reflect, curate and publish. These announce SESSION_IDLE, REFLECTED and PUBLISHED.
    Job("idle timer", reflection.next_idle, (On.STARTED, On.INGESTED)),
    Job("reflect", _reflect, (On.STARTED, On.SESSION_IDLE, On.OUTCOME_GIVEN), "reflect_schedule"),
    Job("model", _ask_model, (On.REFLECTED, On.BLOCKS_ADDED)),
    # Improve what was published.
    Job("compact", compaction.when_due, (On.PUBLISHED,)),
    Job(
        "embed",
        embed.prepare,
        (On.STARTED, On.PUBLISHED, On.FILES_INDEXED),
        debounce=lambda _: 1,  # it reads every bullet, which would hold up a series of edits
        costly=True,
    ),
    # Kernel context. The next session may start long before the last one counts as idle.
    Job("recent work", upkeep.recap, (On.INGESTED,), debounce=lambda s: min(s.idle_seconds, 20)),
    Job("files", _index_files, (On.FILES_CHANGED, On.RESCANNED), debounce=lambda _: 1),
    # Housekeeping.
    Job("repair", _repair, (On.RESCANNED,)),
    Job("nightly", nightly.when_due, (On.STARTED,)),
)
