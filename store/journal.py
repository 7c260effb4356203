"""The one write path: deltas are checked, applied and journalled together."""

import time
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ..playbook.bullet import Bullet, Status
from ..playbook.delta import Delta, Item
from ..playbook.errors import UserError
from . import forget, items
from .database import Store


class Outdated(UserError):
    """An item changed after a delta was made from it."""

    def __init__(self, id: str) -> None:
        super().__init__(f"{id} has changed in the meantime. Look again, then retry.")
        self.id = id


class Change(Struct, frozen=True):
    """Deltas that were applied together."""

    number: int
    at: float
    actor: str
    deltas: tuple[Delta, ...]
    undoes: int = 0
    size: int = 0
    """How many deltas there are, also when some are left out."""


def apply(store: Store, deltas: Sequence[Delta], actor: str, undoes: int = 0) -> Change:
    """Apply all of some deltas or none. The change that comes back has the new items' ids."""
    now = time.time()
    with store.transaction():
        if not (deltas := _permitted(store, deltas, actor)):
            return Change(0, now, actor, ())
        done = _identified(store, [_stamped(delta, now) for delta in deltas])
        for shape in items.KINDS:
            _write(store, shape, [delta for delta in done if type(delta.item) is shape])
        (number,) = store.take("changes")
        store.append(
            "journal",
            [
                (number, step, now, actor, d.action, d.reason, d.item.id, d.item.project,
                 items.encode(d.before), items.encode(d.after), undoes,
                 _active(d.after) - _active(d.before))
                for step, d in enumerate(done)
            ],
            "change step at actor action reason item project before after undoes growth",
        )  # fmt: skip
        sides = [b for d in done for b in (d.before, d.after) if isinstance(b, Bullet)]
        ids = (id for b in sides for id in (b.id, b.merged_into) if id)  # an heir's counters move
        store.touch((b.project for b in sides), ids)
    return Change(number, now, actor, tuple(done), undoes, len(done))


def _permitted(store: Store, deltas: Sequence[Delta], actor: str) -> list[Delta]:
    """The deltas that bring back nothing forgotten. A person is told, and a job passed over."""
    banned = forget.ban(store)
    texts = [delta.after.text if delta.after else "" for delta in deltas] if banned.has_text else []
    barred = banned.found_in(texts) | {
        place
        for place, delta in enumerate(deltas)
        if isinstance(delta.after, Bullet) and banned.covers(delta.after)
    }
    if barred and actor == "user":
        raise UserError("That has been forgotten. To allow it again, see `sleeptime tombstones`.")
    return [delta for place, delta in enumerate(deltas) if place not in barred]


def _active(item: Item | None) -> int:
    return int(isinstance(item, Bullet) and item.status is Status.ACTIVE)


def _bare(item: Item) -> Item:
    return replace(item, **dict.fromkeys(items.DERIVED, 0)) if isinstance(item, Bullet) else item


def _timeless(item: Item | None) -> Item | None:
    """An item that was changed and changed back is the same item."""
    return item and replace(item, created=0.0, updated=0.0)


def _stamped(delta: Delta, now: float) -> Delta:
    before, after = delta.before and _bare(delta.before), delta.after
    if after:
        after.check()
        if isinstance(after, Bullet) and after.status is not Status.RETIRED:
            after = replace(after, superseded_by="")
        after = replace(_bare(after), created=after.created or now, updated=now)
    return replace(delta, before=before, after=after)


def _identified(store: Store, deltas: list[Delta]) -> list[Delta]:
    for shape, kind in items.KINDS.items():
        new = [n for n, d in enumerate(deltas) if type(d.after) is shape and not d.item.id]
        for n, number in zip(new, store.take(kind.counter, len(new)) if new else (), strict=True):
            id = f"{kind.prefix}-{number:05}"
            deltas[n] = replace(deltas[n], after=replace(deltas[n].item, id=id))
    return deltas


def _write(store: Store, shape: type[Item], deltas: list[Delta]) -> None:
    if not deltas:
        return
    these = f"FROM {items.KINDS[shape].table} WHERE id IN (FROM unnest(?))"
    ids = [delta.item.id for delta in deltas]
    latest: dict[str, Item | None] = {item.id: item for item in store.load(shape, these, ids)}
    for delta in deltas:
        if _timeless(latest.get(delta.item.id)) != _timeless(delta.before):
            raise Outdated(delta.item.id)
        latest[delta.item.id] = delta.after
    if removed := [id for id, item in latest.items() if item is None]:
        store.rows(f"DELETE {these}", removed)
    items.put(store, shape, filter(None, latest.values()))
    if shape is not Bullet and not all(delta.before for delta in deltas):
        for label in store.column(
            "SELECT label FROM blocks GROUP BY kind, project, label HAVING count(*) > 1"
        ):
            raise UserError(f"There is another {label} by now. Delete that one first.")
