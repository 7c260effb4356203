"""`playbook.duckdb`: the read-only copy that any DuckDB client can open at any time."""

from collections.abc import Generator, Set
from contextlib import contextmanager
from pathlib import Path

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

_CHOSEN = f"""(
    FROM (FROM playbook.bullets UNION ALL FROM playbook.candidates WHERE {_NO_PROPOSAL})
    WHERE (project = $1 OR project IS NULL)
        AND ($2::VARCHAR[] IS NULL OR id IN (FROM unnest($2::VARCHAR[])))
)"""


class Unreadable(UserError):
    """The snapshot is missing or damaged. Nothing is lost: it can be published again."""


def publish(store: Store, path: Path, ids: Set[str] | None = None) -> None:
    """Write a new snapshot beside the old one, then swap it in.

    Given the `ids` of all that has changed, it copies the old file and replaces those rows. Their
    old text may stay in the file, so `forget` never gives any.
    """
    if ids is not None and path.exists():
        damage = store.damage
        try:
            return _write(store, path, list(ids))
        except duckdb.Error:  # the old file is damaged, or has an earlier release's columns
            store.damage = damage
    return _write(store, path, None)


def _write(store: Store, path: Path, ids: list[str] | None) -> None:
    these = "IN (FROM unnest(?))"
    chosen = "true" if ids is None else f"id {these}"

    def having(where: str) -> str:
        return f"SELECT {_COLUMNS} FROM ({counted(f'{where} AND {chosen}')})"

    # Read-only, since a client that opened it for writing would leave a log that spoils the next
    # one. The old storage version is the one that DuckDB 1.x reads too.
    draft = store.drafting(path, 0o400, "STORAGE_VERSION 'v1.0.0'", copy=ids is not None)
    with draft, store.transaction():
        for table, key, query in (
            ("bullets", "id", having("status = 'active'")),
            ("candidates", "id", having(f"status = 'candidate' AND {_NO_PROPOSAL}")),
            ("meanings", "bullet", f"{PUBLISHED} AND {chosen}"),
        ):
            if ids is None:
                store.rows(f"CREATE TABLE draft.{table} AS {query}")
            else:
                store.rows(f"DELETE FROM draft.{table} WHERE {key} {these}", ids)
                store.rows(f"INSERT INTO draft.{table} BY NAME {query}", ids)
        store.rows(f"CREATE OR REPLACE TABLE draft.places AS {PLACES}")


class Snapshot:
    """An open snapshot."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def places(self) -> dict[str, str]:
        """The project of each known place."""
        return dict(self.connection.execute("FROM playbook.places").fetchall())

    def bullets(self, project: str | None, ids: list[str] | None = None) -> list[Bullet]:
        """A project's active and candidate bullets and the global ones, or just some of them."""
        # Not by name, since the hook may meet a snapshot from before an upgrade.
        return load(self.connection, Bullet, f"FROM {_CHOSEN}", project, ids)

    def vectors(self, project: str | None, ids: list[str] | None = None) -> dict[str, bytes]:
        """The vectors of the same bullets, by id."""
        query = f"SELECT id, vector FROM {_CHOSEN} JOIN playbook.meanings ON bullet = id"
        return dict(self.connection.execute(query, [project, ids]).fetchall())


@contextmanager
def opened(path: Path) -> Generator[Snapshot]:
    """Open the newest snapshot. `connect(path)` could serve an older one from its cache."""
    with duckdb.connect(config=CONFIG) as connection:
        try:
            connection.execute(f"ATTACH {literal(path)} AS playbook (READ_ONLY, TYPE duckdb)")
            yield Snapshot(connection)
        except duckdb.Error as error:
            raise Unreadable(f"{path} cannot be read. Delete it to have it made again.") from error
