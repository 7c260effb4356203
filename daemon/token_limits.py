"""Keeps a token that is limited to some projects inside them."""

from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar

from ..playbook.errors import UserError
from .runtime import Runtime

permitted = ContextVar[tuple[str, ...]]("permitted", default=())
"""The projects of the token behind the call in hand. Empty when there is no limit."""


class Forbidden(UserError):
    """The caller's token does not reach that far."""


@contextmanager
def limited_to(projects: tuple[str, ...]) -> Generator[None]:
    """Do some work for a token."""
    mark = permitted.set(projects)
    try:
        yield
    finally:
        permitted.reset(mark)


def permitted_project(runtime: Runtime, given: str) -> str:
    """The project that a limited token means. One that has a single project need not name it."""
    own = permitted.get()
    name = runtime.project(given or own[0])
    if name not in map(runtime.project, own) or (not given and len(own) > 1):
        raise Forbidden(
            f"This token is limited to {', '.join(own)}. Give one of them as `project`."
        )
    return name


def require_every_project(what: str) -> None:
    """Refuse a limited token something that concerns all projects."""
    if own := permitted.get():
        raise Forbidden(f"This token is limited to {', '.join(own)}, so it cannot {what}.")
