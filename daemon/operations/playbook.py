"""Reading the playbook."""

from typing import Annotated

from msgspec import Meta, Struct

from ...playbook.bullet import Bullet, Status
from ...playbook.evidence import Evidence, Vote
from ...playbook.render import render
from ...store import bullets, evidence, history
from ...store.journal import Change
from .. import projects
from ..memory import Memory
from ..settings import Count
from . import operation


class Recalled(Struct, frozen=True):
    """What an agent gets."""

    project: str | None
    bullets: list[Bullet]
    text: str


class Shown(Bullet, frozen=True, kw_only=True):
    """A bullet with all that stands behind it."""

    aliases: list[str]
    evidence: list[Evidence]
    votes: list[Vote]
    history: list[Change]


@operation("read", tool="reads")
def recall(
    memory: Memory,
    query: Annotated[str, Meta(description="The task, or the text of an error.")] = "",
    project: str = "",
    budget: Annotated[Count, Meta(description="The most tokens to return.")] | None = None,
) -> Recalled:
    """The lessons that bear on a task or an error. With no query, a project's essentials."""
    name = memory.project(project) if project else None
    index, settings = memory.shelf.index(name), memory.settings
    if projects.listed(settings.exclude, name or "", project):
        found = []
    elif query.strip():
        found = index.relevant(query, settings.prompt_tokens if budget is None else budget)
    else:
        found = index.essentials(settings.start_tokens if budget is None else budget)
    return Recalled(name, found, render(found))


@operation("admin")
def list_(
    memory: Memory,
    statuses: tuple[Status, ...] = (Status.ACTIVE,),
    project: str = "",
    moment: float | None = None,
) -> list[Bullet]:
    """The bullets of one project or of all, now or at a past moment."""
    name = memory.project(project) if project else None
    if moment is not None:
        then = history.as_of(memory.store, moment)
        return [b for b in then if b.status in statuses and name in (None, b.project)]
    if name:
        return bullets.of_project(memory.store, name, statuses)
    return bullets.bullets(memory.store, statuses)


@operation("admin")
def show(memory: Memory, id: str) -> Shown:
    """One bullet with its evidence, its votes and its history."""
    store = memory.store
    with store.lock:
        bullet = bullets.find(store, id)
        family = [b for b in bullets.families(store, [bullet.lesson]) if b.merged_into == bullet.id]
        ids = [bullet.id, *(each.id for each in family)]
        return Shown(
            *(getattr(bullet, name) for name in Bullet.__struct_fields__),
            aliases=ids[1:],
            evidence=evidence.evidence(store, {each.lesson for each in (bullet, *family)}),
            votes=evidence.votes(store, ids),
            history=history.changes(store, items=ids),
        )
