"""`forget`, and its tombstones."""

from msgspec.structs import replace

from ...playbook.errors import UserError
from ...playbook.tombstone import Ban, Tombstone
from ...store import forget
from ..operation import operation
from ..runtime import Runtime
from ..share import forget as shared
from ..wakeups import Wakeup
from . import rebuild, selection, tombstones
from .receipt import Receipt, checked_receipt
from .selection import Request, Selection


@operation("admin")
def forget_(
    runtime: Runtime,
    bullet: tuple[str, ...] = (),
    session: tuple[str, ...] = (),
    project: str = "",
    source: str = "",
    text: str = "",
    topic: str = "",
    lines: tuple[str, ...] = (),
    files: tuple[str, ...] = (),
    user: str = "",
    preview: bool = False,
    here: str = "",
) -> Receipt:
    """Unlearn and erase. With a `topic`, pass what `about` selected for it too.

    With a `user`, `project` only narrows that user's sessions. A preview too reads the logs first.
    The team playbook of the folder `here` is searched, with those of all known checkouts.
    """
    request = Request(bullet, session, project, source, text, topic, lines, files, user)
    tombstone = selection.tombstone_for(runtime, request)
    if preview:
        deleted = [str(path) for path in rebuild.unreadable_files(runtime)]
        return Receipt(tombstones.dry_run(runtime, tombstone), deleted=deleted)
    with runtime.lock(tombstones.COPIES):
        checkouts = shared.checkouts(runtime, here)
        removed = tombstones.save_and_erase(runtime, tombstone)
        shared.erase(runtime, Ban([tombstone], tombstone.topic))
        rebuilt = rebuild.rebuild_if_due(runtime)
        receipt = checked_receipt(runtime, tombstone, text.strip(), removed, rebuilt)
    left = shared.remaining(checkouts, tombstone, removed.bullets)
    return replace(receipt, still_present=[*receipt.still_present, *left])


@operation("admin")
def about(runtime: Runtime, topic: str) -> Selection:
    """The bullets, lines, files, and sessions by their user's words, that are about a topic."""
    return selection.about(runtime, topic)


@operation("admin")
def tombstones_(runtime: Runtime) -> list[Tombstone]:
    """All that has been forgotten, oldest first."""
    return forget.tombstones(runtime.store)


@operation("admin")
def lift(runtime: Runtime, id: int) -> Tombstone:
    """Let what a tombstone keeps out be learned again, from the logs that still hold it."""
    for tombstone in forget.tombstones(runtime.store):
        if tombstone.id == id:
            tombstones.path_of(runtime, id).unlink(missing_ok=True)
            forget.lift(runtime.store, id)
            runtime.announce(Wakeup.SOURCES_CHANGED)
            return tombstone
    raise UserError(f"There is no tombstone {id}. `sleeptime tombstones` lists them.")
