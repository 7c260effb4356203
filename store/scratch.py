"""The database that `eval` works in. It lives in memory, so no log text reaches the disk."""

from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from ..playbook.errors import UserError
from ..playbook.evidence import Evidence
from ..playbook.trace import Event
from .database import Store
from .sessions import StoredSession

_BORROWED = {
    "sources": "true",
    "tombstones": "true",
    "seen": "owner IN (SELECT id FROM tombstones)",
    # Only so that what an agent did because it was told to is not taken for evidence.
    "bullets": "true",
}


@contextmanager
def opened(live: Store) -> Generator[Store]:
    """A database with no sessions, which knows the live one's sources and what it has forgotten."""
    with closing(Store(Path(":memory:"))) as store:
        store.rows("SET temp_directory = ''")  # or what does not fit spills into the current folder
        store.rows("RESET memory_limit")
        with live.lock:
            for table, which in _BORROWED.items():
                columns = " ".join(live.tables()[table])
                store.append(table, live.rows(f"FROM {table} WHERE {which}"), columns)
        try:
            yield store
        except duckdb.OutOfMemoryException as error:
            raise UserError("These logs do not fit in memory. Name fewer of them.") from error


def timeline(store: Store) -> list[StoredSession]:
    """The sessions by their start. Those with no times of their own come as they were written."""
    return store.load(
        StoredSession,
        """SELECT sessions.* FROM sessions JOIN (
            SELECT session AS id, min(rowid) AS written FROM events GROUP BY session
        ) USING (id) ORDER BY started, path, written""",
    )


def moments(store: Store) -> list[Event]:
    """The events at which a hook is called: prompts and failures."""
    return store.load(
        Event,
        """SELECT session, '' AS key, kind, text FROM events
        WHERE kind = 'user' OR ending = 'failed' ORDER BY seq""",
    )


def every_evidence(store: Store) -> list[Evidence]:
    """All evidence."""
    return store.load(Evidence, "FROM evidence")
