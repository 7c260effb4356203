"""The user's own deltas, and the journal."""

import posixpath
from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from ...playbook.bullet import Author, Bullet, Section, Status
from ...playbook.delta import Delta
from ...playbook.errors import UserError
from ...playbook.evidence import lesson_key
from ...playbook.redact import redact
from ...store import bullets, guards, journal, moves
from ...store import history as past
from ...store.journal import Change, Outdated
from ..curate.everywhere import raise_lessons
from ..operation import operation
from ..privacy import admitted
from ..project import clones, refiling
from ..project.operations import refile_and_learn
from ..publish.publishing import publish
from ..runtime import Runtime
from ..settings import Count

USER_ACTORS = ("user", "import", "compact", "train")
"""The journal's actors that act only on the user's command."""

Seen = Annotated[float, Meta(description="Refuse unless the item's `updated` is still this.")]


@operation("admin")
def add(
    runtime: Runtime,
    text: str,
    project: str = "",
    section: str = Section.INSTRUCTIONS,
    pinned: bool = False,
    folder: str = "",
) -> Bullet:
    """Write a bullet. With no project it is global. `folder` is a path from the project's top."""
    name, content = admitted(runtime, project) if project else None, redact(text.strip())
    folder = _folder(folder)
    lesson = lesson_key(name, "user", content, *filter(None, [folder]))
    with runtime.store.transaction():
        clones.remember(runtime, project)
        old = bullets.saying(runtime.store, name, content, folder)
        new = replace(
            old or Bullet("", name, redact(section), content, Status.ACTIVE, Author.USER, lesson),
            status=Status.ACTIVE,
            author=Author.USER,
            reason="You wrote it.",
            pinned=pinned or bool(old and old.pinned),
            merged_into="",
            folder=folder,
        )
        if new != old:
            (delta,) = journal.apply(runtime.store, [Delta("add", old, new)], "user").deltas
            new = replace(new, id=delta.item.id)
    publish(runtime)
    return bullets.find(runtime.store, new.id)


@operation("admin")
def edit(
    runtime: Runtime,
    id: str,
    text: str | None = None,
    section: str = "",
    project: str | None = None,
    seen: Seen | None = None,
    folder: str | None = None,
) -> Bullet:
    """Reword a bullet, or move it. The empty project makes it global.

    If that changes it, it is yours from then on.
    """
    given: dict[str, Any] = {"section": redact(section)} if section else {}
    if text is not None:
        given["content"] = redact(text.strip())
    if project is not None:
        given["project"] = admitted(runtime, project) if project else None
        if given["project"] != bullets.find(runtime.store, id).project:
            given["folder"] = ""
    if folder is not None:
        given["folder"] = _folder(folder)
    if not given:
        raise UserError("Nothing to change. Give a new text, a section, a project or a folder.")

    def edited(old: Bullet) -> Bullet:
        if (new := replace(old, **given)) == old:
            return old
        commands = old.commands if new.content == old.content else ()
        return replace(new, author=Author.USER, commands=commands)

    return _change(runtime, [id], "edit", edited, seen)[0]


@operation("admin")
def pin(runtime: Runtime, id: str, pinned: bool = True, seen: Seen | None = None) -> Bullet:
    """Have agents get a bullet first, and keep jobs from rewording or retiring it."""

    def marked(old: Bullet) -> Bullet:
        if pinned and old.status is not Status.ACTIVE:
            raise UserError(f"{id} is not active. Read it, then `sleeptime approve {id}` first.")
        return replace(old, pinned=pinned)

    return _change(runtime, [id], "pin" if pinned else "unpin", marked, seen)[0]


@operation("admin")
def approve(
    runtime: Runtime, id: str | list[str], seen: Seen | None = None
) -> Bullet | list[Bullet]:
    """Make candidate, held or retired bullets active, as they are worded now."""
    return _decide(runtime, id, "approve", seen, status=Status.ACTIVE, reason="You approved it.")


@operation("admin")
def retire(
    runtime: Runtime, id: str | list[str], seen: Seen | None = None
) -> Bullet | list[Bullet]:
    """Stop giving bullets to agents, whatever new evidence comes."""
    why = {"reason": "You retired it.", "superseded_by": ""}
    return _decide(runtime, id, "retire", seen, status=Status.RETIRED, pinned=False, **why)


@operation("admin")
def history(
    runtime: Runtime, id: str = "", limit: Count = 20, most: Count | None = None
) -> list[Change]:
    """The latest changes to the playbook or to one item, newest first, with `most` deltas each."""
    items = [bullets.spelled(id)] if id else None
    return past.changes(runtime.store, items=items, limit=limit, most=most)


@operation("admin")
def undo(runtime: Runtime, change: int | None = None) -> Change:
    """Reverse a change: by default, the user's own latest that has not been undone."""
    store = runtime.store
    number = past.last_undoable(store, USER_ACTORS) if change is None else change
    if moves.of_change(store, number):
        return refile_and_learn(runtime, lambda: refiling.undo(runtime, number))
    with store.transaction():
        found = past.changes(store, number=number)
        if not found:
            raise UserError(
                "There is nothing to undo among your own changes. `sleeptime history` shows the "
                "others, and `sleeptime undo NUMBER` reverses one."
                if change is None
                else f"There is no change {change}."
            )
        if found[0].actor == "forget":
            raise UserError(f"Change {number} is part of a forget, which cannot be undone.")
        try:
            done = journal.apply(store, past.reversal(found[0]), "user", undoes=number)
            guards.undo(store, number, done.number)
            # A lesson that was merged into a bullet would go with it, unseen.
            if aliases := bullets.aliases(store, [d.item.id for d in done.deltas if not d.after]):
                raise Outdated(aliases[0])
        except Outdated as error:
            raise UserError(
                f"Change {number} cannot be undone, because {error.id} has changed since. "
                f"`sleeptime history {error.id}` shows the changes to undo first."
            ) from error
    publish(runtime)
    return done


def require_unchanged(id: str, bullet: Bullet, seen: float | None) -> None:
    """Refuse to write a bullet that was changed, or merged away, after the caller read it."""
    if seen is not None and (bullet.id, bullet.updated) != (bullets.spelled(id), seen):
        raise Outdated(bullets.spelled(id))


def _folder(path: str) -> str:
    path = posixpath.normpath(redact(path))
    return "" if path == "." else path


def _decide(
    runtime: Runtime, id: str | list[str], action: str, seen: float | None, **fields: Any
) -> Bullet | list[Bullet]:
    """One bullet for one id, and a list for a list."""
    ids = [id] if isinstance(id, str) else id
    done = _change(runtime, ids, action, lambda old: replace(old, settled=True, **fields), seen)
    return done[0] if isinstance(id, str) else done


def _change(
    runtime: Runtime,
    ids: list[str],
    action: str,
    change: Callable[[Bullet], Bullet],
    seen: float | None,
) -> list[Bullet]:
    """Change all of some bullets or none, so that one `undo` takes it back."""
    store = runtime.store
    with store.transaction():
        found = bullets.find_all(store, ids)
        for id, bullet in zip(ids, found, strict=True):
            require_unchanged(id, bullet, seen)
        olds = {bullet.id: bullet for bullet in found}
        pairs = [(old, change(old)) for old in olds.values()]
        journal.apply(store, [Delta(action, old, new) for old, new in pairs if new != old], "user")
        if action == "retire":  # or a global bullet would take its place
            raise_lessons(runtime)
    publish(runtime)
    return bullets.find_all(store, list(olds))
