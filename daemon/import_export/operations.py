"""Playbooks in and out."""

from msgspec import Struct

from ...jobs import importing
from ...playbook import import_export, letta
from ...playbook.block import Block
from ...playbook.bullet import Bullet, Status
from ...playbook.delta import Delta
from ...playbook.errors import UserError
from ...store import blocks, bullets, forget, journal
from ..forget.imports import without_forgotten_lines
from ..operation import operation
from ..privacy import admitted
from ..project import clones
from ..publish.publishing import publish
from ..runtime import Runtime
from .gate import Gate


class Imported(Struct, frozen=True):
    """What came of a file."""

    imported: int
    known: int
    """Bullets that were there already."""
    projects: list[str | None]
    skipped: list[str]
    kind: str = "bullet"


@operation("admin")
def import_(
    runtime: Runtime, text: str, project: str | None = None, here: str = "", file: str = ""
) -> Imported:
    """Add a file's bullets to a project, or with the empty one to all.

    With no project, our own JSON keeps its projects and any other file goes to `here`.
    `file` is where the text came from, for the privacy lists.
    """
    given = here if project is None else project
    name = admitted(runtime, given) if given else None
    gate = Gate(runtime, file, given if name else "")
    if (theirs := letta.read(text, name)) is not None:
        gate.check(name)
        return _import_blocks(runtime, theirs, name)
    store, read = runtime.store, import_export.read(text)
    if isinstance(read, import_export.Archive):
        allowed = [
            b
            for b in read.bullets
            if gate.passes(b.project, b.project if project is None else name)
        ]
        barred = len(read.bullets) - len(allowed)
        skipped = (
            [f"Bullets that `exclude` or `local_only` keeps out: {barred:,}."] if barred else []
        )
        offered = allowed if project is None else importing.moved(allowed, name)
        count = len(allowed)
    else:
        gate.check(name)
        offered, skipped = importing.listed(read.entries, name), read.skipped
        count = len(read.entries)
    if len(found := importing.usable(offered)) < count:
        skipped.append(importing.UNUSABLE.format(count - len(found)))
    if not found and not text.lstrip().startswith(("{", "[]")):
        raise UserError(
            " ".join(["It has no `[id] text` lines or list items to import.", *skipped])
        )
    with store.transaction():
        new = importing.unknown(found, bullets.bullets(store))
        gone = {key for tombstone in forget.tombstones(store) for key in tombstone.withdrawn}
        keys = forget.ban(store).wording_keys
        kept = [b for b in new if not gone or gone.isdisjoint(keys(b))]
        clones.remember(runtime, project or "")
        ids = [bullets.spelled(str(number)) for number in store.take("bullets", len(kept))]
        deltas = [Delta("import", None, bullet) for bullet in importing.renumbered(kept, ids)]
        added = journal.apply(store, deltas, "import").deltas
    publish(runtime)
    if len(added) < len(new):
        skipped.append(f"Bullets that have been forgotten: {len(new) - len(added):,}.")
    projects = list(dict.fromkeys(bullet.project for bullet in found))
    return Imported(len(added), len(found) - len(new), projects, skipped)


def _import_blocks(runtime: Runtime, found: list[Block], project: str | None) -> Imported:
    """Add the blocks whose labels are free. One that is there already is never overwritten."""
    with runtime.store.transaction():
        old = {block.label: block for block in blocks.of_project(runtime.store, Block, project)}
        new = [block for block in found if block.label not in old]
        kept, lines = without_forgotten_lines(runtime.store, new)
        deltas = [Delta("import", None, block) for block in kept]
        added = journal.apply(runtime.store, deltas, "import").deltas
    publish(runtime)
    clashes = [b.label for b in found if b.label in old and old[b.label].value != b.value]
    skipped = [f"There is another block {label} already." for label in clashes]
    if len(added) < len(deltas):
        skipped.append(f"Blocks that hold forgotten text: {len(deltas) - len(added):,}.")
    if lines:
        skipped.append(f"Lines that have been forgotten: {lines:,}.")
    return Imported(len(added), len(found) - len(new) - len(clashes), [project], skipped, "block")


@operation("admin")
def export(runtime: Runtime, format: import_export.Format = "json", project: str = "") -> str:
    """The bullets of one project or of all, as a file."""
    chosen: list[Bullet]
    if project:
        chosen = bullets.of_project(runtime.store, name := runtime.project(project), Status)
        if not chosen:
            raise UserError(f"{name} has no bullets. `sleeptime list` shows the projects that do.")
    else:
        chosen = bullets.bullets(runtime.store)
    return import_export.write(chosen, format)
