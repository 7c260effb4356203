"""The marks of held-out tasks, so that none is paid for twice. They are hashes, and no text."""

from .database import Store


def known(store: Store, keys: list[int]) -> dict[int, bool]:
    """Whether each of the prompts that have been answered was answered rightly."""
    query = "SELECT key, correct FROM grades WHERE key IN (FROM unnest(?))"
    return dict(store.rows(query, keys))


def keep(store: Store, marks: dict[int, bool]) -> None:
    """Record marks."""
    store.append("grades", marks.items(), "key correct")
