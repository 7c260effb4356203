"""Refining on request."""

from msgspec import Struct

from ...playbook.refusal import Refusal
from ...store import bullets
from ..learning import refining
from ..memory import Memory
from . import operation


class Compacted(Struct, frozen=True):
    """What `compact` did, or would do. A project that was stopped counts as unchanged."""

    dry_run: bool
    tokens_before: int
    tokens_after: int
    projects: list[refining.Refined]


@operation("admin")
def compact(
    memory: Memory, project: str = "", dry_run: bool = False, force: bool = False
) -> Compacted:
    """Merge duplicates, find contradictions, and retire what is harmful or stale."""
    names = [memory.project(project)] if project else None
    if names and names[0] not in bullets.projects(memory.store):
        raise Refusal(f"{names[0]} has no bullets. `sleeptime list` shows the projects that do.")
    done = refining.refine(memory, names, asked=True, dry_run=dry_run, force=force)
    after = [e.tokens_before if e.stopped and not dry_run else e.tokens_after for e in done]
    return Compacted(dry_run, sum(each.tokens_before for each in done), sum(after), done)
