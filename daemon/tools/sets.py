"""Which tools a model gets. The program around the model chooses, by name or by group."""

from collections.abc import Iterable

from ...playbook.errors import UserError
from ..operation import REGISTERED, Operation

GROUPS = {
    "lessons": ("recall", "feedback", "propose"),
    "blocks": ("memory_read", "memory_append", "memory_replace", "memory_rethink"),
    "files": ("files", "open", "close", "grep", "search_files"),
    "artifacts": ("artifact_create", "artifact_edit"),
    "history": ("conversation_search",),
}
PRIVATE = ("lessons", "memory_read", "files", "history")
"""The default for an agent of one's own. None of these writes what another session can read."""


def chosen(names: Iterable[str] | None) -> dict[str, Operation]:
    """The tools that some names stand for: tools, groups or `all`. With None, the private ones."""
    every = {name: each for name, each in sorted(REGISTERED.items()) if each.tool}
    groups = {name: (name,) for name in every} | GROUPS | {"all": tuple(every)}
    wanted: set[str] = set()
    for name in PRIVATE if names is None else map(str.strip, names):
        if name not in groups:
            raise UserError(f"There is no tool or group {name!r}. Use {', '.join(sorted(groups))}.")
        wanted.update(groups[name])
    return {name: each for name, each in every.items() if name in wanted}
