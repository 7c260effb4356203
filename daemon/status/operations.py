"""What sleeptime has done, and what it has passed over."""

import os

from msgspec import Struct

from ...adapters.tailer import discover
from ...playbook import bullet
from ...store import attachments, bullets, sessions, sources
from ...store.health import Health
from ...store.recurrences import Recurrence, recurrences
from ...store.sources import Source
from ..ingest import following, spool
from ..operation import operation
from ..runtime import Runtime
from .model_status import ModelStatus, model_status


class Skipped(Struct, frozen=True):
    """Something that was passed over."""

    path: str
    reason: str


class Status(Struct, frozen=True):
    """The state of everything."""

    daemon: bool
    sessions: int
    tool_calls: int
    failed_calls: int
    waiting_sessions: int
    """Sessions with events that have not been reflected on yet."""
    bullets: int
    """The active ones."""
    candidates: int
    held: int
    recurring: list[Recurrence]
    """Told, and still happening: the hundred most frequent."""
    sources: list[Source]
    skipped: list[Skipped]
    jobs: dict[str, Health]
    snapshot: str
    model: ModelStatus | None


@operation("admin")
def status(runtime: Runtime) -> Status:
    """Counts, each job's last success, and all that was skipped."""
    totals, census = sessions.totals(runtime.store), bullets.census(runtime.store)
    followed = following.followed(runtime)
    skipped = [
        Skipped(source.path, "it does not exist yet")
        for source in followed
        if discover.probe(source.path) is None
    ]
    for file in filter(_present, sources.troubled(runtime.store)):
        if file.withheld:
            skipped.append(Skipped(file.path, "its project is excluded"))
        if file.problem:
            skipped.append(Skipped(file.path, file.problem))
    skipped += [Skipped(str(path), "it is not a recorded run") for path in spool.refused(runtime)]
    skipped += [Skipped(*each) for each in attachments.troubled(runtime.store)]
    if model := model_status(runtime):
        skipped[:0] = [Skipped("model", problem) for problem in model.problems]
    return Status(
        daemon=runtime.resident,
        sessions=totals.sessions,
        tool_calls=totals.tool_calls,
        failed_calls=totals.failed_calls,
        waiting_sessions=totals.unreflected,
        bullets=census[bullet.Status.ACTIVE],
        candidates=census[bullet.Status.CANDIDATE],
        held=census[bullet.Status.HELD],
        recurring=recurrences(runtime.store, limit=100),
        sources=followed,
        skipped=skipped,
        jobs=runtime.health(),
        snapshot=str(runtime.snapshot),
        model=model,
    )


def _present(file: sources.File) -> bool:
    """Runs sent to us have no file, and a name that is not UTF-8 is left for a scan to look for."""
    unnamed = not os.path.isabs(file.source) or "\ufffd" in file.path
    return unnamed or discover.probe(file.path) is not None
