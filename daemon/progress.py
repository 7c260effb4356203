"""Long work tells whoever asked for it how far it has come."""

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[str, int, int], object]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(label: str, done: int, total: int) -> None:
    """Move the caller's progress bar, if there is one."""
    if tell := listener.get():
        tell(label, done, total)
