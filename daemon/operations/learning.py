"""Naming logs, and learning from them."""

from collections import Counter
from pathlib import Path

from msgspec import Struct

from ...playbook.refusal import Refusal
from ...store import sessions
from ...store.sources import Source
from .. import cycle
from ..logs import following, spool
from ..memory import Memory
from . import operation
from .status import Status, status

_NONE_FOUND = "Found no agent's logs in the usual places. Name a log file or a folder of them."


class Learned(Status, frozen=True):
    """The state after a pass, and what the pass did."""

    new_sessions: int
    new_tool_calls: int
    changes: dict[str, int]
    """The number of deltas of each action."""


class Attachment(Struct, frozen=True):
    """What `attach` or `detach` did."""

    changed: list[Source]
    followed: list[Source]


def sources_meant(
    memory: Memory, paths: tuple[str, ...], project: str, trusted: bool | None
) -> list[Source]:
    """The sources that `learn` reads: those named, or else those followed."""
    for path in paths:
        if not Path(path).exists():
            raise Refusal(f"{path} does not exist.")
    paths = paths or tuple(source.path for source in following.followed(memory))
    if not (paths or spool.waiting(memory) or sessions.totals(memory.store).sessions):
        raise Refusal(_NONE_FOUND)
    return following.name(memory, paths, project, trusted)


@operation("admin")
def learn(
    memory: Memory,
    paths: tuple[str, ...] = (),
    project: str = "",
    trusted: bool | None = None,
    cluster: str = "",
) -> Learned:
    """Make one pass over some logs: ingest, reflect, curate and publish."""
    before = sessions.totals(memory.store)
    deltas = cycle.learn(memory, sources_meant(memory, paths, project, trusted), cluster)
    after = status(memory)
    return Learned(
        *(getattr(after, name) for name in Status.__struct_fields__),
        new_sessions=after.sessions - before.sessions,
        new_tool_calls=after.tool_calls - before.tool_calls,
        changes=Counter(delta.action for delta in deltas),
    )


@operation("admin")
def attach(
    memory: Memory, paths: tuple[str, ...] = (), project: str = "", trusted: bool | None = None
) -> Attachment:
    """Follow some logs from now on. With no path, those of every agent on this machine."""
    chosen = following.name(memory, paths or following.found(), project, trusted)
    if not chosen:
        raise Refusal(_NONE_FOUND)
    following.attach(memory, chosen)
    return Attachment(chosen, following.followed(memory))


@operation("admin")
def detach(memory: Memory, paths: tuple[str, ...] = ()) -> Attachment:
    """Stop following some logs, or all of them. What was learned stays."""
    current = {source.path: source for source in following.followed(memory)}
    gone = [str(Path(path).resolve()) for path in paths] or list(current)
    for path in gone:
        if path not in current:
            raise Refusal(f"{path} is not attached. `sleeptime status` shows what is.")
    temporary, memory.also_follow = (
        memory.also_follow,
        [p for p in memory.also_follow if p not in gone],
    )
    kept = [source for path, source in current.items() if path not in (*gone, *temporary)]
    with memory.store.transaction():
        following.attach(memory, kept)
        following.attach(memory, [current[path] for path in gone], attached=False)
    return Attachment([current[path] for path in gone], following.followed(memory))
