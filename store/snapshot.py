"""`playbook.duckdb`: the read-only copy that any DuckDB client can open at any time."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from ..playbook.bullet import Bullet
from ..playbook.errors import UserError
from .bullets import counted
from .database import CONFIG, Store, literal, load
from .embeddings import PUBLISHED
from .places import PLACES

_COLUMNS = """id, project, section, content, status, helpful, harmful, support, pinned, author,
    triggers, conflicts, commands, folder"""

_NO_PROPOSAL = "author != 'agent'"
"""Proposals are held, but in release 0.1.0's store, journal and snapshot they are candidates."""

_MARKED = f"""(
    SELECT own.*, vector, hash(own, bullet) AS mark
    FROM (FROM playbook.bullets UNION ALL FROM playbook.candidates WHERE {_NO_PROPOSAL}) AS own
    LEFT JOIN playbook.meanings ON bullet = id WHERE project = $1 OR project IS NULL
)"""
_CHOSEN = f"FROM {_MARKED} WHERE ($2::UBIGINT[] IS NULL OR mark IN (FROM unnest($2::UBIGINT[])))"


class Unreadable(UserError):
    """The snapshot is missing or damaged. Nothing is lost: it can be published again."""


class Marks(NamedTuple):
    """Two arrays: each bullet's id, and a hash that changes with anything that recall uses."""

    id: Any
    mark: Any


def publish(store: Store, path: Path) -> None:
    """Write a new snapshot beside the old one, then swap it in."""
    # Read-only, since a client that opened it for writing would leave a log that spoils the next
    # one. The old storage version is the one that DuckDB 1.x reads too.
    with store.drafting(path, 0o400, "STORAGE_VERSION 'v1.0.0'"), store.transaction():
        for table, where in (
            ("bullets", "status = 'active'"),
            ("candidates", f"status = 'candidate' AND {_NO_PROPOSAL}"),
        ):
            store.rows(f"CREATE TABLE draft.{table} AS SELECT {_COLUMNS} FROM ({counted(where)})")
        store.rows(f"CREATE TABLE draft.meanings AS {PUBLISHED}")
        store.rows(f"CREATE TABLE draft.places AS {PLACES}")


class Snapshot:
    """An open snapshot."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def places(self) -> dict[str, str]:
        """The project of each known place."""
        return dict(self.connection.execute("FROM playbook.places").fetchall())

    def bullets(self, project: str | None, marks: Sequence[int] | None = None) -> list[Bullet]:
        """A project's active and candidate bullets and the global ones, or just the marked."""
        # Not by name, since the hook may meet a snapshot from before an upgrade.
        query = f"SELECT * EXCLUDE (vector, mark) {_CHOSEN}"
        return load(self.connection, Bullet, query, project, marks)

    def vectors(self, project: str | None, marks: Sequence[int] | None = None) -> dict[str, bytes]:
        """The vectors of the same bullets, by id."""
        query = f"SELECT id, vector {_CHOSEN} AND vector NOT NULL"
        return dict(self.connection.execute(query, [project, marks]).fetchall())

    def marks(self, project: str | None) -> Marks:
        """What `since` needs in order to compare a later snapshot with this one."""
        return Marks(**self._arrays("id, mark", project))

    def since(self, project: str | None, old: Marks) -> tuple[list[int], set[str]]:
        """The marks of new and changed bullets, and the ids of changed and departed ones."""
        import numpy as np

        now = self._arrays("mark", project)["mark"]
        new = np.setdiff1d(now, old.mark, assume_unique=True)
        return new.tolist(), set(old.id[np.isin(old.mark, now, assume_unique=True, invert=True)])

    def _arrays(self, columns: str, project: str | None) -> dict[str, Any]:
        result: Any = self.connection.execute(f"SELECT {columns} FROM {_MARKED}", [project])
        return result.fetchnumpy()


@contextmanager
def opened(path: Path) -> Generator[Snapshot]:
    """Open the newest snapshot. `connect(path)` could serve an older one from its cache."""
    with duckdb.connect(config=CONFIG) as connection:
        try:
            connection.execute(f"ATTACH {literal(path)} AS playbook (READ_ONLY, TYPE duckdb)")
            yield Snapshot(connection)
        except duckdb.Error as error:
            raise Unreadable(f"{path} cannot be read. Delete it to have it made again.") from error
