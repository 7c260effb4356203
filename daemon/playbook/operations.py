"""`list` and `show`."""

from typing import Annotated

from msgspec import Meta, Raw

from ...playbook.bullet import Bullet, Status
from ...playbook.evidence import Evidence, Vote
from ...store import bullets, evidence, history
from ...store.journal import Change
from ..operation import operation
from ..runtime import Runtime


class Shown(Bullet, frozen=True, kw_only=True):
    """A bullet with all that stands behind it."""

    aliases: list[str]
    evidence: list[Evidence]
    votes: list[Vote]
    history: list[Change]


@operation("admin")
def list_(
    runtime: Runtime,
    statuses: tuple[Status, ...] = (Status.ACTIVE,),
    project: str = "",
    moment: float | None = None,
    limit: Annotated[int, Meta(ge=0, le=10**9)] = 0,
) -> list[Bullet]:
    """The bullets of one project or of all, now or at a past moment. `limit` keeps the newest."""
    name = runtime.project(project) if project else None
    if moment is None:
        return bullets.listed(runtime.store, statuses, name, limit)
    then = history.as_of(runtime.store, moment)
    return [b for b in then if b.status in statuses and name in (None, b.project)][-limit:]


@operation("admin")
def list_json(
    runtime: Runtime, statuses: tuple[Status, ...] = (Status.ACTIVE,), project: str = ""
) -> list[Raw]:
    """What `list` gives with no moment or limit, but sooner in a large playbook."""
    name = runtime.project(project) if project else None
    return bullets.listed_json(runtime.store, statuses, name)


@operation("admin")
def show(runtime: Runtime, id: str) -> Shown:
    """One bullet with its evidence, its votes and its history."""
    store = runtime.store
    with store.lock:
        bullet = bullets.shown(store, id)
        family = [b for b in bullets.families(store, [bullet.lesson]) if b.merged_into == bullet.id]
        ids = [bullet.id, *(each.id for each in family)]
        return Shown(
            *(getattr(bullet, name) for name in Bullet.__struct_fields__),
            aliases=ids[1:],
            evidence=evidence.evidence(
                store, {key for each in (bullet, *family) for key in each.lessons}
            ),
            votes=evidence.votes(store, ids),
            history=history.changes(store, items=ids),
        )
