"""Refining on request."""

from msgspec import Struct

from ...playbook.errors import UserError
from ...store import bullets
from ..operation import operation
from ..runtime import Runtime
from . import compaction


class Compacted(Struct, frozen=True):
    """What `compact` did, or would do. A project that was stopped counts as unchanged."""

    dry_run: bool
    tokens_before: int
    tokens_after: int
    projects: list[compaction.Refined]


@operation("admin")
def compact(
    runtime: Runtime, project: str = "", dry_run: bool = False, force: bool = False
) -> Compacted:
    """Merge duplicates, find contradictions, and retire what is harmful or stale."""
    names = [runtime.project(project)] if project else None
    if names and names[0] not in bullets.projects(runtime.store):
        raise UserError(f"{names[0]} has no bullets. `sleeptime list` shows the projects that do.")
    done = compaction.refine(runtime, names, asked=True, dry_run=dry_run, force=force)
    after = [e.tokens_before if e.stopped and not dry_run else e.tokens_after for e in done]
    return Compacted(dry_run, sum(each.tokens_before for each in done), sum(after), done)
