"""Memory blocks: the system calls, and the user's own changes."""

from collections.abc import Generator
from contextlib import contextmanager
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from ...playbook.block import RECENT, Artifact, Block
from ...playbook.bullet import Author
from ...playbook.context import block_text, framed
from ...playbook.delta import Delta
from ...playbook.errors import UserError
from ...playbook.redact import redact
from ...store import blocks as stored
from ...store import history, journal
from ..operation import operation
from ..privacy import admitted
from ..runtime import Runtime
from ..schemas import SessionId
from ..wakeups import Wakeup
from . import upkeep
from .blocks import caller, edit, find, rewritten, seen_by

Old = Annotated[str, Meta(description="The exact text to replace. It must occur once.")]

STANDARD = {
    "preferences": "How the user likes to work.",
    "project": "Lasting facts about this project.",
    RECENT: "A record of the latest sessions, not a request.",
}


@operation("read", tool="reads")
def memory_read(runtime: Runtime, label: str = "", project: str = "", agent: str = "") -> str:
    """Read one of your memory blocks as it is now, or with no label all of them."""
    who = caller(runtime, project, agent)
    return framed(map(block_text, [find(runtime, who, label)] if label else seen_by(runtime, who)))


@operation("write", tool="adds")
def memory_append(
    runtime: Runtime,
    label: str,
    text: str,
    project: str = "",
    agent: str = "",
    session: SessionId = "",
) -> str:
    """Add a line to a memory block: a fact that later sessions and other agents will need."""
    who = caller(runtime, project, agent, session)
    return saved(edit(runtime, who, label, "append", lambda block: block.appended(text)))


@operation("write", tool="overwrites")
def memory_replace(
    runtime: Runtime,
    label: str,
    old: Old,
    new: str,
    project: str = "",
    agent: str = "",
    session: SessionId = "",
) -> str:
    """Replace some text in a memory block. An empty `new` deletes it."""
    who = caller(runtime, project, agent, session)
    return saved(edit(runtime, who, label, "replace", lambda block: block.replaced(old, new)))


@operation("write", tool="overwrites")
def memory_rethink(
    runtime: Runtime,
    label: str,
    value: str,
    revision: Annotated[str, Meta(description="From the block's heading, as you read it.")] = "",
    project: str = "",
    agent: str = "",
    session: SessionId = "",
) -> str:
    """Rewrite a whole memory block, to reorganise it or make room. Keep what is still true."""
    who = caller(runtime, project, agent, session)
    return saved(edit(runtime, who, label, "rethink", lambda b: rewritten(b, value, revision)))


def saved(block: Block) -> str:
    """What a writer is told. A revision here would vouch for text that it has not read."""
    return f"Saved. {block.label} has {len(block.value):,} of {block.limit:,} characters."


@operation("admin")
def blocks(runtime: Runtime, project: str = "") -> list[Block]:
    """The global blocks and a project's, or those of every project."""
    name = runtime.project(project) if project else None
    return [b for b in stored.every(runtime.store, Block) if not name or b.project in (name, None)]


@operation("admin")
def set_block(
    runtime: Runtime,
    label: str,
    value: str | None = None,
    project: str = "",
    description: str | None = None,
    limit: int | None = None,
    read_only: bool | None = None,
    agents: tuple[str, ...] | None = None,
    artifact: bool = False,
    seen: float | None = None,
) -> Block:
    """Make or change a block or an artifact. With no project it is global, and starts read-only.

    With `seen`, it is refused unless that is still its `updated`. Zero stands for no block.
    """
    name, shape = admitted(runtime, project) if project or artifact else None, _shape(artifact)
    given: dict[str, Any] = {"limit": limit, "read_only": read_only, "agents": agents}
    given |= {"value": value and redact(value), "description": description and redact(description)}
    with _changing(runtime, name):
        old = stored.labelled(runtime.store, shape, name, label)
        if seen not in (None, old.updated if old else 0):
            raise journal.Outdated(label)
        new = old or shape("", name, redact(label), read_only=name is None)
        new = replace(new, **{key: each for key, each in given.items() if each is not None})
        if new != old:
            new = replace(new, author=Author.USER, sources=(), source_project="")
            journal.apply(runtime.store, [Delta("edit" if old else "add", old, new)], "user")
        return _own(runtime, shape, name, label)


@operation("admin")
def delete_block(
    runtime: Runtime,
    label: str,
    project: str = "",
    artifact: bool = False,
    seen: float | None = None,
) -> Block:
    """Remove a block or an artifact, with `seen` as for `set_block`. `undo` brings it back."""
    name = runtime.project(project) if project else None
    with _changing(runtime, name):
        old = _own(runtime, _shape(artifact), name, label)
        if seen not in (None, old.updated):
            raise journal.Outdated(label)
        journal.apply(runtime.store, [Delta("delete", old, None)], "user")
    return old


@operation("admin")
def versions(
    runtime: Runtime, label: str, project: str = "", artifact: bool = False
) -> list[Block]:
    """What a block or an artifact has been, oldest first."""
    item = _own(runtime, _shape(artifact), runtime.project(project) if project else None, label)
    changes = reversed(history.changes(runtime.store, items=[item.id], limit=1 << 62))
    return [d.after for change in changes for d in change.deltas if isinstance(d.after, Block)]


@operation("admin")
def keep_blocks(runtime: Runtime, project: str, labels: tuple[str, ...] = ()) -> list[Block]:
    """Give a project the standard blocks that sleep-time jobs keep current, or some of them."""
    name, labels = admitted(runtime, project), labels or tuple(STANDARD)
    if unknown := set(labels) - STANDARD.keys():
        raise UserError(f"{min(unknown)} is none of the standard blocks: {', '.join(STANDARD)}.")
    for label in labels:
        if not stored.labelled(runtime.store, Block, name, label):
            set_block(runtime, label, project=project, description=STANDARD[label])
    upkeep.recap(runtime)
    runtime.announce(Wakeup.BLOCKS_ADDED)
    return [_own(runtime, Block, name, label) for label in labels]


@contextmanager
def _changing(runtime: Runtime, project: str | None) -> Generator[None]:
    """Publish before the next writer's turn, which starts from what is published."""
    with runtime.store.lock:
        yield
        stored.publish(runtime.store, runtime.folder, [project])


def _shape(artifact: bool) -> type[Block]:
    return Artifact if artifact else Block


def _own(runtime: Runtime, shape: type[Block], project: str | None, label: str) -> Block:
    if found := stored.labelled(runtime.store, shape, project, label):
        return found
    kind, command = ("artifact", "file") if shape is Artifact else ("block", "block")
    where = f"{project} has no" if project else "There is no global"
    if shape is Block and stored.labelled(runtime.store, Block, None, label):
        raise UserError(f"{label} is a global block. Add --global.")
    raise UserError(f"{where} {kind} {label}. `sleeptime {command} list` shows what there is.")
