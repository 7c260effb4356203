"""The receipt of a `forget`, after a search of the rebuilt files for what should be gone."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
from msgspec import Struct

from ...playbook.tombstone import Ban, Tombstone, spellings
from ...store import backups, forget
from ..runtime import Runtime
from .erase import Removed
from .rebuild import Rebuilt

_OUT_OF_REACH = [
    "the agents' own logs, and context that an agent was already given",
    "what a model provider has already received",
    "exports and backups that you saved elsewhere (restoring one still brings nothing back)",
    "disk blocks that the file system has freed, and its snapshots",
]


class Receipt(Struct, frozen=True):
    """What `forget` removed or, in a preview, would remove."""

    removed: Removed
    tombstone: int | None = None
    """None in a preview."""
    rebuilt: list[str] = []
    checked: list[str] = []
    out_of_reach: list[str] = []
    still_present: list[str] = []
    """Where the search found what should be gone, and managed files that could not be written."""
    deleted: list[str] = []
    """Damaged files, which cannot be cleared of just one thing."""


def checked_receipt(
    runtime: Runtime, tombstone: Tombstone, text: str, removed: Removed, rebuilt: Rebuilt
) -> Receipt:
    """Search the files for the removed bullets and the text, and report what is still there."""
    store, copies = runtime.store, [runtime.snapshot, *rebuilt.backups]
    with store.lock:
        remaining = list(_remaining(store.connection, store.path, text, removed))
    for path in copies:
        with backups.reading(path) as connection:
            remaining += _remaining(connection, path, text, removed)
    checked = [f"all {len(copies) + 1} databases were searched for the removed bullets"]
    if text:
        ban = Ban([tombstone])
        holders = (p for p in rebuilt.texts if ban.found_in([p.read_text("utf-8", "replace")]))
        remaining += [f"it still stands in the text of {path}" for path in holders]
        checked.append("every text column and file that was rebuilt was searched for the text")
    paths = [str(path) for path in (store.path, *copies, *rebuilt.texts)]
    remaining += rebuilt.problems
    deleted = [str(path) for path in rebuilt.deleted]
    return Receipt(removed, tombstone.id, paths, checked, _OUT_OF_REACH, remaining, deleted)


def _remaining(
    connection: duckdb.DuckDBPyConnection, path: Path, text: str, removed: Removed
) -> Iterator[str]:
    for id in forget.bullets_among(connection, [bullet.id for bullet in removed.bullets]):
        yield f"{id} still stands in {path}"
    if text:
        for table in forget.remains(connection, [text.lower(), *spellings(text)]):
            yield f"it still stands in {table} of {path}"
