"""What the dashboard reads: the playbook a page at a time, and its trends."""

import time
from typing import Annotated, Any

from msgspec import Meta, Struct

from ...playbook.bullet import Bullet, Status
from ...store import browsing, spend, trends
from ...store.browsing import Compaction, Order, Page, Project
from ..compact.compaction import ACTORS
from ..operation import operation
from ..runtime import Runtime

Offset = Annotated[int, Meta(ge=0, le=10**9)]
Limit = Annotated[int, Meta(ge=0, le=1000)]


class Overview(Struct, frozen=True):
    """What is new, and how things have moved."""

    learned: Page
    failures: list[trends.Failures]
    sizes: list[trends.Size]
    spend: list[spend.Spend]
    daily_tokens: int


class Facets(Struct, frozen=True):
    """What the playbook can be filtered by."""

    projects: list[Project]
    sections: list[str]


class Conflicts(Struct, frozen=True):
    """Pairs of bullets, and how many there are on all pages.

    In a contradiction, one has the other in its `conflicts`. The rest are doubtful pairs.
    """

    total: int
    pairs: list[tuple[Bullet, Bullet]]


@operation("admin")
def visit(runtime: Runtime) -> float:
    """Record a visit to the dashboard, and return the time of the last one, or 0."""
    with runtime.store.transaction():
        last = runtime.store.state().visited
        runtime.store.set_state(visited=time.time())
    return last


@operation("admin")
def overview(runtime: Runtime, since: float = 0.0, limit: Limit = 5) -> Overview:
    """What was learned after a moment, with failures, size and the model's spend by day."""
    store = runtime.store
    return Overview(
        browsing.learned(store, since, limit),
        trends.failures(store),
        trends.sizes(store, ACTORS),
        spend.days(store),
        runtime.settings.daily_tokens,
    )


@operation("admin")
def browse(
    runtime: Runtime,
    query: Annotated[str, Meta(max_length=500)] = "",
    project: str | None = None,
    status: Status | None = None,
    section: str = "",
    pinned: bool = False,
    order: Order = "newest",
    offset: Offset = 0,
    limit: Limit = 25,
) -> Page:
    """A page of bullets. `project` is a name from `facets`, or empty for the global bullets."""
    wanted = {"status": status and status.value, "section": section, "pinned": pinned}
    equal: dict[Any, object] = {field: value for field, value in wanted.items() if value}
    if project is not None:
        equal["project"] = project or None
    return browsing.search(runtime.store, query, equal, order, offset, limit)


@operation("admin")
def facets(runtime: Runtime) -> Facets:
    """The projects and the sections."""
    return Facets(browsing.projects(runtime.store), browsing.sections(runtime.store))


@operation("admin")
def conflicts(runtime: Runtime, offset: Offset = 0, limit: Limit = 25) -> Conflicts:
    """A page of the contradictions and doubtful pairs that wait for a person."""
    return Conflicts(*browsing.disputed(runtime.store, offset, limit))


@operation("admin")
def compactions(runtime: Runtime, limit: Limit = 20) -> list[Compaction]:
    """The latest changes that refining made. `undo` takes their numbers."""
    return browsing.compactions(runtime.store, ACTORS, limit)
