"""Playbooks in and out."""

from msgspec import Struct

from ...jobs import adopt
from ...playbook import exchange, letta
from ...playbook.block import Block
from ...playbook.bullet import Bullet, Status
from ...playbook.delta import Delta
from ...playbook.refusal import Refusal
from ...playbook.tombstone import wording_key
from ...store import blocks, bullets, erasure, journal
from ..kernel.blocks import admitted
from ..memory import Memory
from . import operation


class Imported(Struct, frozen=True):
    """What came of a file."""

    imported: int
    known: int
    """Bullets that were there already."""
    projects: list[str | None]
    skipped: list[str]
    kind: str = "bullet"


@operation("admin")
def import_(memory: Memory, text: str, project: str | None = None, here: str = "") -> Imported:
    """Add a file's bullets to a project, or with the empty one to all.

    With no project, our own JSON keeps its projects and any other file goes to `here`.
    """
    given = here if project is None else project
    name = admitted(memory, given) if given else None
    if (theirs := letta.read(text, name)) is not None:
        return _import_blocks(memory, theirs, name)
    store, file = memory.store, exchange.read(text)
    if isinstance(file, exchange.Archive):
        found = file.bullets if project is None else adopt.moved(file.bullets, name)
        found, skipped = adopt.usable(found), []
        count = len(file.bullets)
    else:
        found, skipped = adopt.usable(adopt.listed(file.entries, name)), file.skipped
        count = len(file.entries)
    if len(found) < count:
        skipped.append(adopt.UNUSABLE.format(count - len(found)))
    if not found and not text.lstrip().startswith(("{", "[]")):
        raise Refusal(" ".join(["It has no `[id] text` lines or list items to import.", *skipped]))
    with store.transaction():
        new = adopt.unknown(found, bullets.bullets(store))
        gone = {key for tombstone in erasure.tombstones(store) for key in tombstone.withdrawn}
        kept = [b for b in new if not gone or wording_key(b.project, b.content) not in gone]
        ids = [bullets.spelled(str(number)) for number in store.take("bullets", len(kept))]
        deltas = [Delta("import", None, bullet) for bullet in adopt.renumbered(kept, ids)]
        added = journal.apply(store, deltas, "import").deltas
    memory.publish()
    if len(added) < len(new):
        skipped.append(f"Bullets that have been forgotten: {len(new) - len(added):,}.")
    projects = list(dict.fromkeys(bullet.project for bullet in found))
    return Imported(len(added), len(found) - len(new), projects, skipped)


def _import_blocks(memory: Memory, found: list[Block], project: str | None) -> Imported:
    """Add the blocks whose labels are free. One that is there already is never overwritten."""
    with memory.store.transaction():
        old = {block.label: block for block in blocks.of_project(memory.store, Block, project)}
        deltas = [Delta("import", None, block) for block in found if block.label not in old]
        added = journal.apply(memory.store, deltas, "import").deltas
    memory.publish()
    clashes = [b.label for b in found if b.label in old and old[b.label].value != b.value]
    skipped = [f"There is another block {label} already." for label in clashes]
    if len(added) < len(deltas):
        skipped.append(f"Blocks that hold forgotten text: {len(deltas) - len(added):,}.")
    return Imported(
        len(added), len(found) - len(deltas) - len(clashes), [project], skipped, "block"
    )


@operation("admin")
def export(memory: Memory, format: exchange.Format = "json", project: str = "") -> str:
    """The bullets of one project or of all, as a file."""
    chosen: list[Bullet]
    if project:
        chosen = bullets.of_project(memory.store, name := memory.project(project), Status)
        if not chosen:
            raise Refusal(f"{name} has no bullets. `sleeptime list` shows the projects that do.")
    else:
        chosen = bullets.bullets(memory.store)
    return exchange.write(chosen, format)
