"""The user's own deltas, and the journal."""

from typing import Any

from msgspec.structs import replace

from ...playbook.bullet import Author, Bullet, Section, Status
from ...playbook.delta import Delta
from ...playbook.evidence import lesson_key
from ...playbook.redact import redact
from ...playbook.refusal import Refusal
from ...store import bullets, journal
from ...store import history as past
from ...store.journal import Change, Outdated
from ..kernel.blocks import admitted
from ..memory import Memory
from ..settings import Count
from . import operation


@operation("admin")
def add(
    memory: Memory,
    text: str,
    project: str = "",
    section: str = Section.INSTRUCTIONS,
    pinned: bool = False,
) -> Bullet:
    """Write a bullet. With no project it is global."""
    name, content = admitted(memory, project) if project else None, redact(text.strip())
    lesson = lesson_key(name, "user", content)
    with memory.store.transaction():
        old = bullets.saying(memory.store, name, content)
        new = replace(
            old or Bullet("", name, redact(section), content, Status.ACTIVE, Author.USER, lesson),
            status=Status.ACTIVE,
            author=Author.USER,
            reason="You wrote it.",
            pinned=pinned or bool(old and old.pinned),
            merged_into="",
        )
        if new != old:
            (delta,) = journal.apply(memory.store, [Delta("add", old, new)], "user").deltas
            new = replace(new, id=delta.item.id)
    memory.publish()
    return bullets.find(memory.store, new.id)


@operation("admin")
def edit(
    memory: Memory, id: str, text: str | None = None, section: str = "", project: str | None = None
) -> Bullet:
    """Reword a bullet, or move it. The empty project makes it global. It is yours from then on."""
    changes: dict[str, Any] = {"section": redact(section)} if section else {}
    if text is not None:
        changes |= {"content": redact(text.strip()), "commands": ()}
    if project is not None:
        changes["project"] = admitted(memory, project) if project else None
    if not changes:
        raise Refusal("Nothing to change. Give a new text, a section or a project.")
    return _change(memory, id, "edit", author=Author.USER, **changes)


@operation("admin")
def pin(memory: Memory, id: str, pinned: bool = True) -> Bullet:
    """Have agents get a bullet first, and keep jobs from rewording or retiring it."""
    if pinned and bullets.find(memory.store, id).status is not Status.ACTIVE:
        raise Refusal(f"{id} is not active. Read it, then `sleeptime approve {id}` first.")
    return _change(memory, id, "pin" if pinned else "unpin", pinned=pinned)


@operation("admin")
def approve(memory: Memory, id: str) -> Bullet:
    """Make a candidate, a held or a retired bullet active, as it is worded now."""
    return _change(
        memory, id, "approve", status=Status.ACTIVE, settled=True, reason="You approved it."
    )


@operation("admin")
def retire(memory: Memory, id: str) -> Bullet:
    """Stop giving a bullet to agents, whatever new evidence comes."""
    reason = "You retired it."
    return _change(
        memory, id, "retire", status=Status.RETIRED, settled=True, pinned=False, reason=reason
    )


@operation("admin")
def history(
    memory: Memory, id: str = "", limit: Count = 20, most: Count | None = None
) -> list[Change]:
    """The latest changes to the playbook or to one item, newest first, with `most` deltas each."""
    items = [bullets.spelled(id)] if id else None
    return past.changes(memory.store, items=items, limit=limit, most=most)


@operation("admin")
def undo(memory: Memory, change: int | None = None) -> Change:
    """Reverse a change: by default, the latest that has not been undone."""
    store = memory.store
    with store.transaction():
        number = past.last_standing(store) if change is None else change
        found = past.changes(store, number=number)
        if not found:
            raise Refusal(
                f"There is no change {change}." if change else "There is nothing to undo."
            )
        if found[0].actor == "forget":
            raise Refusal(f"Change {number} is part of a forget, which cannot be undone.")
        try:
            done = journal.apply(store, past.reversal(found[0]), "user", undoes=number)
            # A lesson that was merged into a bullet would go with it, unseen.
            if aliases := bullets.aliases(store, [d.item.id for d in done.deltas if not d.after]):
                raise Outdated(aliases[0])
        except Outdated as error:
            raise Refusal(
                f"Change {number} cannot be undone, because {error.id} has changed since. "
                f"`sleeptime history {error.id}` shows the changes to undo first."
            ) from error
    memory.publish()
    return done


def _change(memory: Memory, id: str, action: str, **fields: Any) -> Bullet:
    with memory.store.transaction():
        old = bullets.find(memory.store, id)
        if (new := replace(old, **fields)) != old:
            journal.apply(memory.store, [Delta(action, old, new)], "user")
    memory.publish()
    return bullets.find(memory.store, old.id)
