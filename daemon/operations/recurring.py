"""Told, and still happening."""

from ...store.recurrences import Recurrence, recurrences
from ..memory import Memory
from ..settings import Count
from . import operation


@operation("admin")
def recurring(memory: Memory, project: str = "", limit: Count | None = None) -> list[Recurrence]:
    """The bullets whose error came again in sessions that had been given them."""
    return recurrences(memory.store, memory.project(project) if project else None, limit)
