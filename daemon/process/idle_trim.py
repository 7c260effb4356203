"""Gives back the memory that work took, once the daemon has nothing to do."""

import gc

from ...store.database import Store
from .. import heap


class IdleTrim:
    """DuckDB keeps its cache until it is closed, so an idle daemon closes and reopens it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen = self._trimmed = 0

    def due(self) -> bool:
        """Whether the store was used since the last trim, but not since the last call."""
        before, self._seen = self._seen, self._store.lock.taken
        return self._seen == before and self._seen != self._trimmed

    def trim(self) -> None:
        """Give the memory back."""
        store = self._store
        with store.lock:
            self._trimmed = store.lock.taken
            if store.path.exists():  # in place of a deleted file, `open` would make an empty one
                store.close()
                store.open()
        gc.collect()  # it also empties the free lists, whose scattered objects pin whole arenas
        heap.trim()
