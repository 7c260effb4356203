"""`report`."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct

from ...playbook.errors import UserError
from ...store import bullets, guards, spend
from ...store import report as counts
from ..operation import operation
from ..runtime import Runtime
from .facts import Effect, Facts, Recurring, Request
from .review_operations import review


class Report(Struct, frozen=True):
    """docs/report.md explains the fields."""

    projects: list[str]
    since: float
    sessions: int
    tool_calls: int
    failed_calls: int
    recurring: list[Recurring]
    requests: list[Request]
    effects: list[Effect]
    guarded: list[str]
    learned: list[str]
    retired: list[str]
    tokens: int
    dollars: float
    waiting: int
    conflicts: int


@operation("admin")
def report(
    runtime: Runtime, project: str = "", since: Annotated[float, Meta(ge=0, le=1e11)] = 0.0
) -> Report:
    """What keeps going wrong, what the lessons did about it, and what waits for the owner."""
    store, name = runtime.store, runtime.project(project) if project else None
    spans = counts.spans(store, name)
    if name and not spans and name not in bullets.projects(store):
        raise UserError(f"Nothing is known of {name}. `sleeptime report` covers every project.")
    facts = Facts(store, name, spans)
    recent = [span for span in spans if span.ended >= since]
    day = datetime.fromtimestamp(since, UTC).date().isoformat()
    spent = [each for each in spend.days(store) if each.day >= day]
    queue = review(runtime, project)
    guarded = {g.bullet for g in guards.every(store) if not name or g.project in (name, None)}
    return Report(
        projects=sorted({span.project for span in recent}),
        since=since,
        sessions=len(recent),
        tool_calls=sum(span.calls for span in recent),
        failed_calls=sum(span.failures for span in recent),
        recurring=facts.recurring(since),
        requests=facts.requests(since),
        effects=facts.effects(),
        guarded=sorted(guarded),
        learned=counts.learned(store, name, since),
        retired=counts.retired(store, name, since),
        tokens=sum(each.tokens for each in spent),
        dollars=sum(each.dollars for each in spent),
        waiting=sum(not each.doubtful for each in queue),
        conflicts=sum(len(each.bullets) > 1 and not each.doubtful for each in queue),
    )
