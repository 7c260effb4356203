"""`learn`."""

from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from ...playbook.errors import UserError
from ...store import bullets, sessions
from ...store.sources import Source
from ..ingest import following, spool
from ..operation import operation
from ..reflect import backlog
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
    """The sources that `learn` reads: those named, or else those followed.

    Only those that are named are filed under the project.
    """
    project = project if paths else ""
    for path in paths:
        if not Path(path).exists():
            raise UserError(f"{path} does not exist.")
    paths = paths or tuple(source.path for source in following.followed(runtime))
    if not (paths or spool.waiting(runtime) or sessions.totals(runtime.store).sessions):
        raise UserError(following.NONE_FOUND)
    return following.name(runtime, paths, project, trusted)


def filter_of(runtime: Runtime, paths: tuple[str, ...], project: str) -> str:
    """The one project that `learn` is about, or "" for all."""
    return runtime.project(project) if project and not paths else ""


@operation("admin")
def learn(
    runtime: Runtime,
    paths: tuple[str, ...] = (),
    project: str = "",
    trusted: bool | None = None,
    cluster: str = "",
) -> Learned:
    """Make one pass over some logs: ingest, reflect, curate and publish.

    The `paths` are filed under `project`. With no paths it is a filter: only that project is
    counted, and only its sessions go to a model.
    """
    store, only = runtime.store, filter_of(runtime, paths, project)
    before = sessions.totals(store, only)
    with backlog.only(only):
        deltas = once.learn(runtime, sources_meant(runtime, paths, project, trusted), cluster)
        after, state = sessions.totals(store, only), status(runtime)
    if only:
        own = Counter(bullet.status.value for bullet in bullets.of_project(store, only))
        counts = {"bullets": own["active"], "candidates": own["candidate"], "held": own["held"]}
        totals = {name: getattr(after, name) for name in ("sessions", "tool_calls", "failed_calls")}
        state = replace(state, **counts, **totals)
    return Learned(
        *(getattr(state, name) for name in Status.__struct_fields__),
        new_sessions=after.sessions - before.sessions,
        new_tool_calls=after.tool_calls - before.tool_calls,
        changes=Counter(delta.action for delta in deltas if only in ("", delta.item.project)),
    )
