"""Managed files: a section of AGENTS.md or the like that follows the playbook."""

from ...store.managed_files import keep
from ..operation import operation
from ..runtime import Runtime
from . import managed_files
from .managed_files import Managed


@operation("admin")
def section(runtime: Runtime, project: str = "", path: str = "") -> str:
    """What a project's managed file holds between its marks."""
    return managed_files.section(runtime, project, path)


@operation("admin")
def manage(runtime: Runtime, path: str, project: str | None = None) -> None:
    """Keep the section in a file current or, with no project, stop."""
    keep(runtime.store, path, project)


@operation("admin")
def managed_files_(runtime: Runtime) -> list[Managed]:
    """Bring the managed files up to date, and say how that went."""
    return managed_files.rewrite(runtime)
