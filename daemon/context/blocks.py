"""The one way in which agents and jobs write blocks and artifacts."""

from collections.abc import Callable, Collection
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ...playbook.block import RECENT, Artifact, Block, visible
from ...playbook.bullet import Author
from ...playbook.context import block_text, framed, quoted
from ...playbook.delta import Delta
from ...playbook.errors import UserError
from ...playbook.redact import redact
from ...playbook.risk import unsourced_risk
from ...store import blocks, journal
from .. import token_limits
from ..privacy import admitted
from ..runtime import Runtime

B = TypeVar("B", bound=Block)


class Caller(Struct, frozen=True):
    """Who makes a system call."""

    project: str
    agent: str = ""
    sessions: tuple[str, ...] = ()
    author: Author = Author.AGENT


def caller(runtime: Runtime, project: str, agent: str, session: str = "") -> Caller:
    """The agent behind a call."""
    return Caller(admitted(runtime, project), agent, (session,) if session else ())


def seen_by(runtime: Runtime, who: Caller) -> list[Block]:
    """The blocks that are open to a caller. This never waits for the store."""
    return visible(blocks.published(runtime.folder, who.project), who.agent)


def find(runtime: Runtime, who: Caller, label: str) -> Block:
    """The block that a caller means by a label."""
    by_label = {block.label: block for block in seen_by(runtime, who)}
    if label not in by_label:
        offer = f"Yours are: {', '.join(by_label)}" if by_label else "You have none"
        raise UserError(
            f"There is no block {label[:100]!r}. {offer}. The user makes blocks, with "
            "`sleeptime block set`."
        )
    return by_label[label]


def edit(
    runtime: Runtime,
    who: Caller,
    label: str,
    action: str,
    change: Callable[[Block], str],
    own: Collection[str] = (),
) -> Block:
    """Change a block's value. Writers take turns, and each starts from what the last one left."""
    with runtime.store.lock:
        old = find(runtime, who, label)
        if old.label == RECENT and who.author is not Author.BUILTIN:
            raise UserError(f"{RECENT} is written from the logs. Put this in another block.")
        try:
            return write(runtime, who, old, action, change, own)
        finally:
            blocks.publish(runtime.store, runtime.folder, [old.project])


def write(
    runtime: Runtime,
    who: Caller,
    old: B,
    action: str,
    change: Callable[[Block], str],
    own: Collection[str] = (),
) -> B:
    """Check and store a new value. `own` lists the commands that it may name."""
    if old.read_only:
        raise UserError(
            f"{old.label} is read-only. Put this in another block, or ask the user to change it."
        )
    if old.project is None:
        token_limits.require_every_project("write a global block")
    new = replace(old, value=change(old))
    new.check()  # before the checks that take time
    new = replace(
        new,
        value=redact(new.value),
        author=who.author,
        sources=who.sessions,
        source_project=who.project,
    )
    # Whole lines are judged as they will be shown, or a prompt injection could come in pieces.
    known = set(old.value.split("\n"))
    added = "\n".join(line for line in new.value.split("\n") if line not in known)
    if reason := unsourced_risk(quoted(added), "\n".join(own)):
        instead = "file write" if isinstance(old, Artifact) else "block set"
        raise UserError(
            f"Nothing was changed: other sessions will read this, and {reason}. Leave that part "
            f"out, or ask the user to add it with `sleeptime {instead}`."
        )
    if old.id and new.value == old.value:
        return old
    actor = "agent" if who.author is Author.AGENT else "keeper"
    delta = Delta(action, old if old.id else None, new)
    if not journal.apply(runtime.store, [delta], actor).deltas:
        raise UserError("Nothing was changed: the user has had some of that text forgotten.")
    return new


def rewritten(block: Block, value: str, revision: str) -> str:
    """A whole new value, from a writer that has read the current one."""
    if block.value and revision != block.revision:
        raise UserError(
            f"Nothing was changed, so that no update is lost: {block.label} now reads as follows. "
            f"Work that in, and call again with its `revision`.\n{framed([block_text(block)])}"
        )
    return value
