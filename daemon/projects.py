"""Names projects for a caller, who may be on another machine. The rules are in client/filing.py."""

import os
from collections.abc import Generator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from ..client.filing import Filing
from ..client.filing import filing as _filing

remote_caller = ContextVar("remote_caller", default=False)
"""Whether the folders in hand are another machine's. Those are names, and never looked up here."""


@contextmanager
def for_remote_caller(remote: bool = True) -> Generator[None]:
    """Do some work for a caller on another machine."""
    mark = remote_caller.set(remote)
    try:
        yield
    finally:
        remote_caller.reset(mark)


def on_this_machine() -> AbstractContextManager[None]:
    """Work on this machine's own logs and files, even if a remote caller set it off."""
    return for_remote_caller(remote=False)


def is_local(path: str) -> bool:
    """Whether a path may be looked up on this machine."""
    return os.path.isabs(path) and "\0" not in path and not remote_caller.get()


def filing(folder: str, remote: str, known: Mapping[str, str]) -> Filing:
    """The project of a caller's folder, or of the remote that a log gives for it."""
    return _filing(folder, remote, known, local=not remote_caller.get())


def resolve(project: str, known: Mapping[str, str]) -> str:
    """The project that a user means by an absolute folder, a remote or a plain name."""
    if os.path.isabs(project) or remote_caller.get():
        return filing(project, "", known).project
    return known.get(f"merged:{project}") or known.get(project, project)
