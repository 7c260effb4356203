"""Compaction on request."""

from typing import Literal

from msgspec import Struct

from ...playbook.bullet import Bullet
from ...playbook.errors import UserError
from ...playbook.pair import Relation
from ...store import bullets
from ..operation import operation
from ..playbook.edit_operations import require_unchanged
from ..runtime import Runtime
from . import compaction


class Compacted(Struct, frozen=True):
    """What `compact` did, or would do. A project that was stopped counts as unchanged."""

    dry_run: bool
    tokens_before: int
    tokens_after: int
    projects: list[compaction.ProjectResult]


@operation("admin")
def compact(
    runtime: Runtime,
    project: str = "",
    dry_run: bool = False,
    force: bool = False,
    shown: frozenset[str] | None = None,
) -> Compacted:
    """Merge duplicates, find contradictions, and retire what is harmful or stale.

    `shown` has the keys of a dry run's steps. A project that now needs any other step is stopped.
    """
    names = [runtime.project(project)] if project else None
    if names and names[0] not in bullets.projects(runtime.store):
        raise UserError(f"{names[0]} has no bullets. `sleeptime list` shows the projects that do.")
    done = compaction.compact(runtime, names, asked=True, dry_run=dry_run, force=force, shown=shown)
    after = [e.tokens_before if e.stopped and not dry_run else e.tokens_after for e in done]
    return Compacted(dry_run, sum(each.tokens_before for each in done), sum(after), done)


@operation("admin")
def judge_pair(
    runtime: Runtime,
    first: str,
    second: str,
    verdict: Literal["same", "opposite", "distinct"],
    seen: tuple[float, float] | None = None,
) -> list[Bullet]:
    """Merge two bullets, mark them as a conflict, or keep both. Returns them as they now are.

    With `seen`, it is refused unless that is still the `updated` of each.
    """
    ids = [bullets.spelled(first), bullets.spelled(second)]
    found = bullets.by_id(runtime.store, ids)
    if missing := [id for id in ids if id not in found]:
        raise UserError(f"There is no bullet {missing[0]}. `sleeptime list --all` shows them.")
    for id, updated in zip(ids, seen or (), strict=False):
        require_unchanged(id, found[id], updated)
    compaction.decide(runtime, found[ids[0]], found[ids[1]], Relation(verdict))
    return list(bullets.by_id(runtime.store, ids).values())
