"""The queries that `forget` needs. They find their tables by column, so none is overlooked."""

from collections.abc import Iterable, Iterator

import duckdb
import msgspec

from ..playbook.evidence import Evidence
from ..playbook.tombstone import FORGOTTEN, Ban, Tombstone
from .database import Store
from .sessions import StoredSession, identity

_ANY = "IN (FROM unnest(?))"

Cited = tuple[str, int]
"""A session and an event's place in it."""


def tombstones(store: Store) -> list[Tombstone]:
    """The tombstones that this database has carried out."""
    texts = store.column("SELECT tombstone FROM tombstones")
    found = [msgspec.json.decode(text, type=Tombstone) for text in texts]
    return sorted(found, key=lambda each: each.at)


def bury(store: Store, tombstone: Tombstone, keys: Iterable[int]) -> None:
    """Record a tombstone, and the hashed events that are not to be read again."""
    row = (tombstone.id, msgspec.json.encode(tombstone).decode())
    store.append("tombstones", [row], "id tombstone")
    store.rows(f"DELETE FROM seen WHERE key {_ANY}", keys := list(keys))
    store.append("seen", [(key, 0, tombstone.id) for key in keys], "key origin owner")
    store.rows(f"UPDATE seen SET owner = ? WHERE owner {_ANY}", tombstone.id, tombstone.sessions)
    store.ban = None


def lift(store: Store, id: int) -> None:
    """Drop a tombstone, and have every log read again for what it kept out."""
    with store.transaction():
        store.rows("DELETE FROM tombstones WHERE id = ?", id)
        store.rows("DELETE FROM seen WHERE owner = ?", id)
        store.rows("DELETE FROM files")
        store.rows("UPDATE documents SET stamp = ''")
        store.ban = None


def ban(store: Store) -> Ban:
    """What is kept out of this database."""
    with store.lock:
        store.ban = store.ban or Ban(tombstones(store))
        return store.ban


def keys_of(store: Store, sessions: Iterable[int]) -> list[int]:
    """The hashed events of some hashed sessions."""
    return store.column(f"SELECT key FROM seen WHERE owner {_ANY}", list(sessions))


def every_session(store: Store) -> list[StoredSession]:
    """All sessions."""
    return store.load(StoredSession, "FROM sessions")


def said_by_users(store: Store) -> list[tuple[str, str]]:
    """Each session with each thing that its user said."""
    return store.rows("SELECT DISTINCT session, text[:1000] FROM events WHERE kind = 'user'")


def rows_holding(store: Store, table: str, banned: Ban) -> list[int]:
    """The row ids of a table's rows that hold forgotten text in any column."""
    if not banned.has_text:
        return []
    text = "concat_ws(chr(0), " + ", ".join(_text_columns(store.connection)[table]) + ")"
    found: list[int] = []
    # A transaction's own new rows have huge ids, so the ranges follow the ids that exist.
    for page in store.column(f"SELECT DISTINCT rowid // 20000 FROM {table}"):
        span = (page * 20000, page * 20000 + 19999)
        rows = store.rows(f"SELECT rowid, {text} FROM {table} WHERE rowid BETWEEN ? AND ?", *span)
        found += [rows[place][0] for place in banned.found_in([row[1] for row in rows])]
    return found


def ids_holding(store: Store, table: str, banned: Ban) -> set[str]:
    """The ids of a table's items that hold forgotten text."""
    rows = rows_holding(store, table, banned)
    return set(store.column(f"SELECT id FROM {table} WHERE rowid {_ANY}", rows))


def drop_sessions(store: Store, gone: list[StoredSession]) -> int:
    """Remove sessions from every table but `evidence`, and count their events."""
    ids = [session.id for session in gone]
    (events,) = store.column(f"SELECT count(*) FROM events WHERE session {_ANY}", ids)
    for table in set(_tables_with(store, "session")) - {"evidence"}:
        store.rows(f"DELETE FROM {table} WHERE session {_ANY}", ids)
    store.rows(f"DELETE FROM sessions WHERE id {_ANY}", ids)
    # Should such a file grow, it is parsed from its start, where its sessions name their project.
    # A session records only its first file, so that goes for every file of the same format.
    alike = f"format IN (SELECT format FROM files WHERE path {_ANY})"
    store.rows(f"UPDATE files SET state = '' WHERE {alike}", [session.path for session in gone])
    return events


def blank_events(store: Store, rows: list[int], cited: Iterable[Cited]) -> set[Cited]:
    """Blank events by row id, and cited ones with their repeats in the same session."""
    pairs = list(cited)
    if pairs:
        rows = rows + store.column(
            """SELECT rowid FROM events SEMI JOIN (
                FROM events SEMI JOIN (SELECT unnest(?) AS session, unnest(?) AS seq)
                USING (session, seq)
            ) USING (session, text)""",
            *zip(*pairs, strict=True),
        )
    blanked = store.rows(f"SELECT session, seq FROM events WHERE rowid {_ANY}", rows)
    store.rows(f"UPDATE events SET text = ? WHERE rowid {_ANY}", FORGOTTEN, rows)
    return set(blanked)


def every_sighting(store: Store) -> dict[int, Evidence]:
    """All evidence, by row id."""
    rows = store.column("SELECT rowid FROM evidence ORDER BY rowid")
    return dict(zip(rows, store.load(Evidence, "FROM evidence ORDER BY rowid"), strict=True))


def unlogged_votes(store: Store) -> list[tuple[int, str | None, float]]:
    """The row id, the bullet's project and the time of each vote by a session that has no log."""
    return store.rows(
        """SELECT votes.rowid, project, "at" FROM votes JOIN bullets ON bullet = id
        WHERE session NOT IN (SELECT id FROM sessions)"""
    )


def drop_rows(store: Store, table: str, rows: Iterable[int]) -> None:
    """Remove rows by row id."""
    store.rows(f"DELETE FROM {table} WHERE rowid {_ANY}", list(rows))


def blank_quotes(store: Store, rows: Iterable[int]) -> None:
    """Keep some evidence, but not the words that it quotes."""
    store.rows(f"UPDATE evidence SET quote = ? WHERE rowid {_ANY}", FORGOTTEN, list(rows))


def drop_bullets(store: Store, gone: list[str], reworded: list[str], kept: list[str]) -> None:
    """Remove bullets with their history. The last two groups are about to be written again."""
    for table in _tables_with(store, "bullet"):
        store.rows(f"DELETE FROM {table} WHERE bullet {_ANY}", gone + reworded * (table != "votes"))
    store.rows(f"DELETE FROM bullets WHERE id {_ANY}", gone + reworded + kept)
    store.rows(f"DELETE FROM journal WHERE item {_ANY}", gone + reworded + kept)


def drop_history(store: Store, tombstone: Tombstone, banned: Ban) -> None:
    """Remove the journal's other traces: old wordings, and items that no longer exist."""
    projects = store.column("SELECT DISTINCT project FROM journal WHERE project NOT NULL")
    store.rows(
        f"""DELETE FROM journal WHERE item IN (
            SELECT item FROM journal WHERE rowid {_ANY} OR project {_ANY} OR item {_ANY} OR (
                item NOT IN (SELECT id FROM bullets)
                AND (coalesce(after, before) ->> 'author') IN ('builtin', 'model', 'agent')
                AND starts_with(item, 'st-')
            )
        )""",
        rows_holding(store, "journal", banned),
        [project for project in projects if identity(project) in tombstone.projects],
        tombstone.bullets,
    )


def remains(connection: duckdb.DuckDBPyConnection, needles: list[str]) -> Iterator[str]:
    """The tables in which any of some lower-case texts still stands."""
    for table, columns in _text_columns(connection).items():
        text = f"lower(concat_ws(chr(0), {', '.join(columns)}))"
        query = f"FROM {table} WHERE {' OR '.join([f'contains({text}, ?)'] * len(needles))} LIMIT 1"
        if connection.execute(query, needles).fetchall():
            yield table


def _tables_with(store: Store, column: str) -> list[str]:
    query = "SELECT table_name FROM duckdb_columns() WHERE column_name = ? AND NOT internal"
    return store.column(query, column)


def _text_columns(connection: duckdb.DuckDBPyConnection) -> dict[str, list[str]]:
    """For each table, an expression for each column that holds text."""
    as_text = {
        "VARCHAR": '"{}"',
        "VARCHAR[]": 'array_to_string("{}", chr(0))',
        "VARCHAR[][]": 'array_to_string(flatten("{}"), chr(0))',
    }
    columns: dict[str, list[str]] = {}
    for table, name, shape in connection.execute(
        """SELECT table_name, column_name, data_type FROM duckdb_columns()
        WHERE NOT internal AND database_name = current_database()"""
    ).fetchall():
        if shape in as_text:
            columns.setdefault(table, []).append(as_text[shape].format(name))
    return columns
