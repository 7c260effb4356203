"""`list` and `show`."""

from msgspec.structs import replace

from ...playbook.bullet import Bullet, Status
from ...playbook.evidence import Evidence, Vote
from ...store import bullets, evidence, history
from ...store.database import Store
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
) -> list[Bullet]:
    """The bullets of one project or of all, now or at a past moment."""
    name = runtime.project(project) if project else None
    if moment is not None:
        then = history.as_of(runtime.store, moment)
        return [b for b in then if b.status in statuses and name in (None, b.project)]
    store = runtime.store
    found = bullets.of_project(store, name, statuses) if name else bullets.bullets(store, statuses)
    return _without_ended_conflicts(store, found)


@operation("admin")
def show(runtime: Runtime, id: str) -> Shown:
    """One bullet with its evidence, its votes and its history."""
    store = runtime.store
    with store.lock:
        (bullet,) = _without_ended_conflicts(store, [bullets.find(store, id)])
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


def _without_ended_conflicts(store: Store, found: list[Bullet]) -> list[Bullet]:
    """A conflict with a retired side stays stored, in case that side is approved again."""
    named = {id for bullet in found if bullet.conflicts for id in (bullet.id, *bullet.conflicts)}
    if not named:
        return found
    live = {id for id, b in bullets.by_id(store, named).items() if b.status is not Status.RETIRED}
    return [
        replace(b, conflicts=tuple(id for id in b.conflicts if {b.id, id} <= live))
        if b.conflicts
        else b
        for b in found
    ]
