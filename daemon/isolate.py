"""Keeps one file, session or lesson that breaks a step from holding up all the others."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ..store.damage import trouble
from ..store.database import StaleWrite
from .runtime import Runtime

T = TypeVar("T")


def isolate_failures(
    runtime: Runtime, items: Sequence[T], attempt: Callable[[Sequence[T]], object]
) -> list[tuple[T, Exception]]:
    """Take an all-or-nothing step for as many items as it works for, and return the others."""
    try:
        attempt(items)
    except Exception as error:
        store = runtime.store
        general = isinstance(error, OSError | StaleWrite) or trouble(store.path, error)
        # Inside a larger transaction, half of a failed attempt would stay.
        if general or runtime.workers.closed or store.lock.mine or not items:
            raise
        store.rows("SELECT 1")  # raises if the store itself is what fails
        if len(items) == 1:
            return [(items[0], error)]
        half = len(items) // 2
        return isolate_failures(runtime, items[:half], attempt) + isolate_failures(
            runtime, items[half:], attempt
        )
    return []
