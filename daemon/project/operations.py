"""`project list`, `project merge` and `project split`."""

import os
from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ...playbook.errors import UserError
from ...store import places
from .. import privacy
from ..operation import operation
from ..reflect.reflection import reflect_and_curate
from ..runtime import Runtime
from . import refiling
from .refiling import Refiled

T = TypeVar("T")


class Project(Struct, frozen=True):
    """A project, and whether agents still get its playbook."""

    name: str
    sessions: int
    bullets: int
    """The active ones."""
    aliases: list[str]
    """Its other remotes, folders and earlier names."""
    stranded: str
    """Why its bullets no longer reach the agents that they were for, or empty."""
    successor: str
    """The project that its folder now belongs to, if it is stranded and that is known."""


@operation("admin")
def list_projects(runtime: Runtime) -> list[Project]:
    """List the projects."""
    excluded = privacy.excluded(runtime)
    every = [each for each in places.summaries(runtime.store) if not excluded.covers(each.name)]
    with_bullets = {each.name for each in every if each.bullets}
    return [
        Project(
            each.name,
            each.sessions,
            each.bullets,
            [place for place in each.places if place != each.name],
            *(_stranded(runtime, each, with_bullets) if each.bullets else ("", "")),
        )
        for each in every
    ]


@operation("admin")
def merge_projects(runtime: Runtime, name: str, into: str, dry_run: bool = False) -> Refiled:
    """Make a project part of another, which may be new. `undo` takes it back."""
    name, into = _existing(runtime, name), into.strip() and runtime.project(into)
    if into in ("", name):
        raise UserError(f"Name a project other than {name} to merge it into.")
    return _refiled(runtime, lambda: refiling.merge(runtime, name, into), dry_run)


@operation("admin")
def split_project(runtime: Runtime, name: str, dry_run: bool = False) -> Refiled:
    """File a project's sessions by their own repositories again. `undo` takes it back."""
    name = _existing(runtime, name)
    return _refiled(runtime, lambda: refiling.split(runtime, name), dry_run)


def _refiled(runtime: Runtime, change: Callable[[], Refiled], dry_run: bool) -> Refiled:
    return preview(runtime, change) if dry_run else refile_and_learn(runtime, change)


def preview(runtime: Runtime, change: Callable[[], Refiled]) -> Refiled:
    """What a change of filing would move. Nothing is changed."""
    with runtime.store.rolled_back():
        return replace(change(), change=0)


def refile_and_learn(runtime: Runtime, change: Callable[[], T]) -> T:
    """Change the filing, and bring the playbooks into line with it."""
    # Between the move and the new evidence, the Curator would withdraw every bullet.
    with runtime.lock("reflect"), runtime.lock("curate"):
        done = change()
        reflect_and_curate(runtime, idle_only=False)
    return done


def _existing(runtime: Runtime, given: str) -> str:
    """A project's own name comes first, since its folder may by now lead to another."""
    names = {each.name for each in places.summaries(runtime.store)}
    if (name := given if given in names else runtime.project(given)) not in names:
        raise UserError(f"There is no project {name}. `sleeptime project list` shows them.")
    return name


def _stranded(runtime: Runtime, project: places.Summary, with_bullets: set[str]) -> tuple[str, str]:
    """A project's `stranded` and `successor`. `with_bullets` names the projects that have some."""
    name = project.name
    folders = [*project.folders, name] if os.path.isabs(name) else project.folders
    leads = {folder: runtime.project(folder) for folder in folders if os.path.isdir(folder)}
    for folder, other in leads.items():
        if other != name and (name not in leads.values() or other not in with_bullets):
            return f"{folder} now belongs to {other}", other
    # A repository with a remote can be cloned again.
    if not leads and os.path.isabs(name) and all(map(os.path.isabs, project.places)):
        return "its folder is gone", ""
    return "", ""
