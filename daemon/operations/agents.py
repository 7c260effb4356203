"""What agents call."""

from typing import Any

from ..hook import advise
from ..memory import Memory
from . import operation


@operation("read")
def hook(memory: Memory, event: dict[str, Any]) -> str:
    """The context to add for one of an agent's hook events."""
    return advise(event, memory.shelf.index(memory.project(event["cwd"])), memory.settings)
