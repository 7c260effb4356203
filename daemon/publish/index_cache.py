"""The recall indexes of the projects in use, so that an agent's call never waits for the store."""

import threading
import time
from collections.abc import Callable, Set
from pathlib import Path
from typing import TYPE_CHECKING

from ...playbook.recall import Index
from ...store import snapshot
from .. import heap

if TYPE_CHECKING:
    from ...playbook.embeddings import Lexicon
    from ..runtime import Runtime

LEXICON = "lexicon-1.npy"
"""The number goes up when the table's layout or its model changes."""
MAX_PROJECTS = 32
MAX_AMENDED = 1000
"""An index is built afresh when more bullets than this have changed, or it has no more."""


class IndexCache:
    """One index a project, built at first use and kept in step with the snapshot."""

    def __init__(
        self,
        published: Path,
        *,
        by_meaning: bool,
        resident: bool = False,
        republish: Callable[[], object] = lambda: None,
    ) -> None:
        """`republish` replaces a damaged snapshot, which only the store's owner can do."""
        self.lexicon_file = published.with_name(LEXICON)
        self.by_meaning = by_meaning
        self._republish = republish
        self._published = published
        self._resident = resident
        self._lexicon: Lexicon | None = None
        self._slots: dict[str | None, _Slot] = {}
        self._arranging = threading.Lock()

    def index(self, project: str | None) -> Index:
        """A project's index."""
        try:
            return self._index(project)
        except snapshot.Unreadable:
            self._republish()
            return self._index(project)

    def _index(self, project: str | None) -> Index:
        with self._arranging:
            slot = self._slots[project] = self._slots.get(project) or _Slot()
            slot.used = time.monotonic()
            if len(self._slots) > MAX_PROJECTS:
                del self._slots[min(self._slots, key=lambda name: self._slots[name].used)]
        if index := slot.index:
            return index
        with slot.lock:
            if slot.index is None:
                slot.index = self._load(project, slot, None)
                if self._resident:  # A session's first prompt is seconds behind its start.
                    threading.Thread(target=_prepared, args=[slot.index], daemon=True).start()
            return slot.index

    def refresh(self, changed: Set[str | None], ids: Set[str] | None) -> None:
        """Update the indexes of changed projects. Readers keep the old ones meanwhile.

        `ids` are the bullets that changed, if that is known.
        """
        for project, slot in self._slots.copy().items():
            if project in changed or None in changed:
                with slot.lock:
                    try:
                        slot.index = _prepared(self._load(project, slot, ids))
                    except BaseException:
                        self.clear()  # An old index could deliver what was just retired.
                        raise

    def clear(self) -> None:
        """Drop every index, and with them all text that is no longer published."""
        with self._arranging:
            self._slots = {}

    def lexicon(self) -> "Lexicon | None":
        """The table for recall by meaning, if a whole one has been made."""
        if self._lexicon is None and self.by_meaning and self.lexicon_file.exists():
            from ...store import lexicon

            self._lexicon = lexicon.load(self.lexicon_file)
        return self._lexicon if self.by_meaning else None

    def _load(self, project: str | None, slot: "_Slot", ids: Set[str] | None) -> Index:
        with snapshot.opened(self._published) as published:
            if slot.base and ids is not None and len(stale := slot.stale | ids) <= MAX_AMENDED:
                slot.stale, chosen = stale, (project, list(stale))
                bullets, vectors = published.bullets(*chosen), published.vectors(*chosen)
                return slot.base.amended(bullets, vectors, stale)
            bullets = published.bullets(project)
            index = Index(bullets, published.vectors(project), self.lexicon)
            slot.base, slot.stale = index if len(bullets) > MAX_AMENDED else None, set()
            return index


def indexes(runtime: "Runtime") -> IndexCache:
    """The indexes of an open store."""
    return runtime.state(_new_cache)


def _new_cache(runtime: "Runtime") -> IndexCache:
    return IndexCache(
        runtime.snapshot,
        by_meaning=runtime.settings.meaning,
        resident=runtime.resident,
        republish=lambda: snapshot.publish(runtime.store, runtime.snapshot),
    )


def _prepared(index: Index) -> Index:
    index.prepare()
    heap.trim()
    return index


class _Slot:
    def __init__(self) -> None:
        self.index: Index | None = None
        self.base: Index | None = None
        """A large index as it was last built in full."""
        self.stale: set[str] = set()
        """The bullets that have changed since."""
        self.used = 0.0
        self.lock = threading.Lock()
