"""`learn`."""

from collections import Counter
from pathlib import Path

from ...playbook.errors import UserError
from ...store import sessions
from ...store.sources import Source
from ..ingest import following, spool
from ..operation import operation
from ..runtime import Runtime
from ..status.operations import Status, status
from . import once


class Learned(Status, frozen=True):
    """The state after a pass, and what the pass did."""

    new_sessions: int
    new_tool_calls: int
    changes: dict[str, int]
    """The number of deltas of each action."""


def sources_meant(
    runtime: Runtime, paths: tuple[str, ...], project: str, trusted: bool | None
) -> list[Source]:
    """The sources that `learn` reads: those named, or else those followed."""
    for path in paths:
        if not Path(path).exists():
            raise UserError(f"{path} does not exist.")
    paths = paths or tuple(source.path for source in following.followed(runtime))
    if not (paths or spool.waiting(runtime) or sessions.totals(runtime.store).sessions):
        raise UserError(following.NONE_FOUND)
    return following.name(runtime, paths, project, trusted)


@operation("admin")
def learn(
    runtime: Runtime,
    paths: tuple[str, ...] = (),
    project: str = "",
    trusted: bool | None = None,
    cluster: str = "",
) -> Learned:
    """Make one pass over some logs: ingest, reflect, curate and publish."""
    before = sessions.totals(runtime.store)
    deltas = once.learn(runtime, sources_meant(runtime, paths, project, trusted), cluster)
    after = status(runtime)
    return Learned(
        *(getattr(after, name) for name in Status.__struct_fields__),
        new_sessions=after.sessions - before.sessions,
        new_tool_calls=after.tool_calls - before.tool_calls,
        changes=Counter(delta.action for delta in deltas),
    )
