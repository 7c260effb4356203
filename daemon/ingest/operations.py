"""Which logs to follow, and runs that agents hand in themselves."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from ...playbook.errors import UserError
from ...store.sources import Source
from ..operation import operation
from ..project.operations import preview
from ..project.refiling import Refiled
from ..runtime import Runtime
from . import following, spool
from .spool import Run


class Received(Struct, frozen=True):
    """What is now on the daemon's disk. It will be learned from once its session is idle."""

    events: int
    """Also those that were known already, which stay single."""


@operation("write", self_limiting=True)
def record(runtime: Runtime, runs: list[Run]) -> Received:
    """Record runs, or their outcomes. Sending one again doubles nothing."""
    return Received(spool.receive_runs(runtime, runs))


@operation("write", self_limiting=True)
def traces(runtime: Runtime, spans: list[dict[str, Any]]) -> Received:
    """Record OpenTelemetry spans, given as OTLP's `resourceSpans`."""
    return Received(spool.receive_spans(runtime, spans))


class Attached(Struct, frozen=True):
    """What `attach` or `detach` did."""

    changed: list[Source]
    followed: list[Source]


@operation("admin")
def preview_filing(runtime: Runtime, paths: tuple[str, ...], project: str) -> Refiled:
    """What giving some logs a project would move. Nothing is changed."""
    return preview(runtime, lambda: following.file_under(runtime, paths, project))


@operation("admin")
def attach(
    runtime: Runtime, paths: tuple[str, ...] = (), project: str = "", trusted: bool | None = None
) -> Attached:
    """Follow some logs from now on. With no path, those of every agent on this machine."""
    if project and not paths:
        raise UserError("Name the logs to file under that project: `attach PATH --project P`.")
    chosen = following.name(runtime, paths or following.found(), project, trusted)
    if not chosen:
        raise UserError(following.NONE_FOUND)
    following.attach(runtime, chosen)
    return Attached(chosen, following.followed(runtime))


@operation("admin")
def detach(runtime: Runtime, paths: tuple[str, ...] = ()) -> Attached:
    """Stop following some logs, or all of them. What was learned stays."""
    current = {source.path: source for source in following.followed(runtime)}
    gone = [str(Path(path).resolve()) for path in paths] or list(current)
    for path in gone:
        if path not in current:
            raise UserError(f"{path} is not attached. `sleeptime status` shows what is.")
    temporary = set(following.temporary(runtime))
    following.temporary(runtime).difference_update(gone)
    kept = [source for path, source in current.items() if path not in (*gone, *temporary)]
    with runtime.store.transaction():
        following.attach(runtime, kept)
        following.attach(runtime, [current[path] for path in gone], attached=False)
    return Attached([current[path] for path in gone], following.followed(runtime))
