"""What the dashboard reads: the playbook a page at a time, and its trends."""

import os
import time
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta, Struct

from ...playbook.bullet import Bullet, Status
from ...playbook.errors import UserError
from ...store import browsing, bullets, guards, places, spend, trends
from ...store.browsing import Compaction, Order, Page, Project
from ...store.recurrences import recurrences
from ..compact.compaction import ACTORS
from ..operation import operation
from ..publish import approvals
from ..publish.index_cache import indexes
from ..publish.team_file import top_of
from ..report.review_operations import review
from ..runtime import Runtime
from ..share.operations import Shared, shared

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


class Caution(Struct, frozen=True):
    """What a bullet's status does not tell."""

    overruled: bool
    """Agents get the other side of its conflict."""
    guarded: bool
    told: int
    recurred: int
    """Of the sessions that were told, those in which its error came anyway."""


class Checkout(Struct, frozen=True):
    """A work tree on this machine, and its team's playbook."""

    folder: str
    project: str
    file: Shared


@operation("admin")
def visit(runtime: Runtime) -> float:
    """Record a visit to the dashboard, and return the time of the last one, or 0."""
    with runtime.store.transaction():
        last = runtime.store.state().visited
        runtime.store.set_state(visited=time.time())
    return last


@operation("admin")
def overview(runtime: Runtime, project: str = "", since: float = 0.0, limit: Limit = 5) -> Overview:
    """A project's new bullets and failures, with the size and spend of all projects, by day."""
    store = runtime.store
    return Overview(
        browsing.learned(store, project or None, since, limit),
        trends.failures(store, project or None),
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
def cautions(runtime: Runtime, ids: list[str]) -> dict[str, Caution]:
    """A caution for each of some bullets."""
    store = runtime.store
    failing = {each.id: (each.told, each.recurred) for each in recurrences(store)}
    found = bullets.by_id(store, ids) if ids else {}
    named = {id for bullet in found.values() for id in bullet.conflicts}
    rivals = bullets.by_id(store, named) if named else {}

    def overruled(bullet: Bullet) -> bool:
        projects = {bullet.project or rivals[id].project for id in bullet.conflicts if id in rivals}
        return any(indexes(runtime).index(name).overrules(bullet.id) for name in projects)

    guarded = {each.bullet for each in guards.every(store)}
    return {
        id: Caution(overruled(b), id in guarded, *failing.get(id, (0, 0)))
        for id, b in found.items()
    }


@operation("admin")
def facets(runtime: Runtime) -> Facets:
    """The projects and the sections."""
    return Facets(browsing.projects(runtime.store), browsing.sections(runtime.store))


@operation("admin")
def checkouts(runtime: Runtime, here: str = "") -> list[Checkout]:
    """The checkout of `here`, then those known from logs, `add` or `share`. None is excluded."""
    known = {folder for each in places.summaries(runtime.store) for folder in each.folders}
    with suppress(UserError):  # `shared` reports a damaged file
        known |= approvals.load().checkouts
    found: list[Checkout] = []
    for top in dict.fromkeys(map(top_of, filter(os.path.isdir, [here, *sorted(known)]))):
        with suppress(UserError):  # it is excluded, or the caller is on another machine
            found.append(Checkout(top, runtime.project(top), shared(runtime, top)))
    return found


@operation("admin")
def undecided(runtime: Runtime, project: str = "", offset: Offset = 0, limit: Limit = 25) -> Page:
    """A page of the bullets in `review`'s queue, without its pairs."""
    alone = [each.bullets[0] for each in review(runtime, project) if len(each.bullets) == 1]
    return Page(len(alone), alone[offset : offset + limit])


@operation("admin")
def conflicts(
    runtime: Runtime, project: str = "", offset: Offset = 0, limit: Limit = 25
) -> Conflicts:
    """A page of the contradictions and doubtful pairs that wait for a person."""
    return Conflicts(*browsing.disputed(runtime.store, offset, limit, project))


@operation("admin")
def compactions(runtime: Runtime, limit: Limit = 20) -> list[Compaction]:
    """The latest changes that refining made. `undo` takes their numbers."""
    return browsing.compactions(runtime.store, ACTORS, limit)
