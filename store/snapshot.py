"""`playbook.duckdb`: the read-only copy that any DuckDB client can open at any time."""

from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ..playbook.bullet import Bullet
from .bullets import counted
from .database import CONFIG, Store, literal, load
from .sessions import PLACES

_COLUMNS = """id, project, section, content, status, helpful, harmful, support, pinned, author,
    triggers, conflicts"""


def publish(store: Store, path: Path) -> None:
    """Write a new snapshot beside the old one, then swap it in."""
    draft = path.with_suffix(".draft")
    with store.lock:
        for leftover in (draft, Path(f"{draft}.wal")):
            leftover.unlink(missing_ok=True)
        # The old storage version is the one that DuckDB 1.x reads too.
        store.rows(f"ATTACH {literal(draft)} AS draft (STORAGE_VERSION 'v1.0.0')")
        try:
            with store.transaction():
                for table, status in (("bullets", "active"), ("candidates", "candidate")):
                    chosen = counted(f"status = '{status}'")
                    store.rows(f"CREATE TABLE draft.{table} AS SELECT {_COLUMNS} FROM ({chosen})")
                store.rows(f"CREATE TABLE draft.places AS {PLACES}")
            store.rows("CHECKPOINT draft")
        finally:
            store.rows("DETACH draft")
        # A client that opened it for writing would leave a log that spoils the next snapshot.
        draft.chmod(0o400)
        Path(f"{path}.wal").unlink(missing_ok=True)
        draft.replace(path)


class Snapshot:
    """An open snapshot."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def places(self) -> dict[str, str]:
        """The project of each known place."""
        return dict(self.connection.execute("FROM playbook.places").fetchall())

    def bullets(self, project: str | None) -> list[Bullet]:
        """The active and candidate bullets of a project, and the global ones."""
        query = """FROM (FROM playbook.bullets UNION ALL FROM playbook.candidates)
            WHERE project = ? OR project IS NULL"""
        return load(self.connection, Bullet, query, project)


@contextmanager
def opened(path: Path) -> Generator[Snapshot]:
    """Open the newest snapshot. `connect(path)` could serve an older one from its cache."""
    with duckdb.connect(config=CONFIG) as connection:
        connection.execute(f"ATTACH {literal(path)} AS playbook (READ_ONLY)")
        yield Snapshot(connection)
