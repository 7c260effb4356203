"""Applies the `exclude` and `local_only` settings."""

from ..playbook.errors import UserError
from ..store.sessions import StoredSession
from . import projects
from .runtime import Runtime


def admitted(runtime: Runtime, project: str) -> str:
    """The name of the project that a call is about, unless that is excluded."""
    if not project:
        raise UserError("This needs a `project`.")
    name = runtime.project(project)
    if projects.listed(runtime.settings.exclude, name, project):
        raise UserError("This project is excluded, so nothing about it is kept or shown.")
    return name


def excluded(runtime: Runtime, session: StoredSession) -> bool:
    """Whether a session belongs to a project that is never read."""
    return projects.listed(runtime.settings.exclude, session.project, session.folder, session.place)
