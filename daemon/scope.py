"""Where in its repository a session is. Only folders on this machine are looked at."""

import os

from ..client import repository
from ..playbook.bullet import is_folder
from ..playbook.recall import Index
from .projects import is_local, remote_caller


def package_of(folder: str) -> str:
    """The package that a session's lessons may belong to, or ""."""
    package = repository.package_of(os.path.realpath(folder)) if is_local(folder) else ""
    return package if is_folder(package) else ""


def narrowed(index: Index, folder: str) -> Index:
    """An index for the agent that works in a folder, which may also be a project's name."""
    inside = repository.from_top(os.path.realpath(folder)) if is_local(folder) else ""
    return index.seen_from(inside, remote=remote_caller.get())
