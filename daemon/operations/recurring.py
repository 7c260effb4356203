"""Told, and still happening."""

from ...store.recurrences import Recurrence, recurrences
from ..memory import Memory
from . import operation


@operation("admin")
def recurring(memory: Memory, project: str = "") -> list[Recurrence]:
    """The bullets whose error came again in sessions that had been given them."""
    return recurrences(memory.store, memory.project(project) if project else None)
