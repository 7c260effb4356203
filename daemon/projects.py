"""The one resolver that names projects, for learning and recall alike."""

import os
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from ..client import repository
from ..client.repository import project_of as project_of

remote_caller = ContextVar("afar", default=False)
"""Whether the folders in hand are another machine's. Those are names, and never looked up here."""


@contextmanager
def for_remote_caller(remote: bool = True) -> Generator[None]:
    """Do some work for a caller on another machine."""
    mark = remote_caller.set(remote)
    try:
        yield
    finally:
        remote_caller.reset(mark)


def places_of(folder: str, remote: str = "") -> list[str]:
    """What a folder may be known as, best first: its repository's URL, then its top folder.

    Subfolders, worktrees and clones of one repository all have the same first place.
    """
    top, url = (folder, "") if remote_caller.get() else repository.locate(folder)
    return [place for place in dict.fromkeys([url or repository.address(remote), top]) if place]


def resolve(project: str, known: Mapping[str, str]) -> str:
    """The project that a user means by an absolute folder or a plain name."""
    is_place = os.path.isabs(project) or remote_caller.get()
    return project_of(places_of(project), known) if is_place else project
