"""The one resolver that names projects, for learning and recall alike."""

import os
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from ..client import repository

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


def project_of(places: list[str], known: Mapping[str, str]) -> str:
    """The project of some places: the one that their sessions are filed under, or the best one."""
    return next((known[place] for place in places if place in known), places[0])


def resolve(project: str, known: Mapping[str, str]) -> str:
    """The project that a user means by an absolute folder or a plain name."""
    is_place = os.path.isabs(project) or remote_caller.get()
    return project_of(places_of(project), known) if is_place else project


def listed(entries: Sequence[str], project: str, folder: str = "", place: str = "") -> bool:
    """Whether a setting's list names a project: by its name, its repository or a folder above it.

    The lists keep things private, so whatever an entry could mean counts.
    """
    # A worktree or a link may stand outside the listed folder that holds its repository.
    names = {project, folder, place, *(places_of(folder) if entries else ())} - {""}
    for entry in entries:
        path = os.path.expanduser(entry).rstrip("/") or entry
        meant = [path, repository.address(path)]
        if os.path.isabs(path):
            meant += [os.path.realpath(path), *repository.places_of(path)]
        for name in names:
            within = any(each and f"{name}/".startswith(each.rstrip("/") + "/") for each in meant)
            if within or f"/{path.lower()}/" in f"/{name.lower()}/":
                return True
    return False
