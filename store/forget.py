"""The queries that `forget` needs. store/tables.py declares what it does with each table."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import duckdb
import msgspec

from ..playbook.evidence import Evidence
from ..playbook.tombstone import FORGOTTEN, Ban, Tombstone
from . import moves
from .database import Store, tables
from .sessions import StoredSession, identity
from .tables import TABLES, WithBullet, WithSession, WithText, WithWording

_ANY = "IN (FROM unnest(?))"

Cited = tuple[str, int]
"""A session and an event's place in it."""


def tombstones(store: Store) -> list[Tombstone]:
    """The tombstones that this database has carried out."""
    texts = store.column("SELECT tombstone FROM tombstones")
    found = [msgspec.json.decode(text, type=Tombstone) for text in texts]
    return sorted(found, key=lambda each: each.at)


def add_tombstone(store: Store, tombstone: Tombstone, keys: Iterable[int]) -> None:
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
        if not store.ban:
            found = Ban(tombstones(store))
            found.former_names = moves.former_names(store)
            store.ban = found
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


def around_cuts(store: Store) -> list[str]:
    """The few characters on both sides of each place where a stored text was clipped."""
    return store.column(
        r"""SELECT DISTINCT unnest(regexp_extract_all(text, '(?s).{0,32}\[\.\.\.\].{0,32}'))
        FROM (SELECT text FROM events UNION ALL SELECT quote FROM evidence)
        WHERE contains(text, '[...]')"""
    )


def rewrapped(store: Store, text: str) -> set[str]:
    """Each form in which a text is stored with other spaces or line breaks between its words."""
    words = [re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", word) for word in text.split()]
    if len(words) < 2:
        return set()
    pattern = r"(?:[\s\pZ]|\\[nrt])+".join(words)
    texts = " UNION ALL ".join(
        f"SELECT {_as_text(columns, TABLES[table].text)} AS text FROM {table}"
        for table, columns in store.tables().items()
        if TABLES[table].text
    )
    query = f"SELECT DISTINCT unnest(regexp_extract_all(text, ?, 0, 'i')) FROM ({texts})"
    return set(store.column(query, pattern))


def rows_holding(store: Store, table: str, banned: Ban, *columns: str) -> list[int]:
    """The row ids of a table's rows that hold forgotten text in some columns, or in any."""
    if not banned.has_text:
        return []
    found: list[int] = []
    for rows in store.pages(table, _as_text(store.tables()[table], columns)):
        found += [rows[place][0] for place in banned.found_in([text for _, text in rows])]
    return found


def ids_holding(store: Store, table: str, banned: Ban) -> set[str]:
    """The ids of a table's items that hold forgotten text."""
    rows = rows_holding(store, table, banned)
    return set(store.column(f"SELECT id FROM {table} WHERE rowid {_ANY}", rows))


def drop_sessions(store: Store, gone: list[StoredSession]) -> int:
    """Delete sessions and all that is declared to go with them, and count their events."""
    ids = [session.id for session in gone]
    (events,) = store.column(f"SELECT count(*) FROM events WHERE session {_ANY}", ids)
    _delete_declared(store, WithSession, ids)
    # Should such a file grow, it is parsed from its start, where its sessions name their project.
    # Copies that release 0.1.0 read are not on record, so that goes for all of the same format.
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


def every_evidence(store: Store) -> dict[int, Evidence]:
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


def drop_text(store: Store, banned: Ban, topic: Ban) -> None:
    """Delete the rows that hold forgotten text or name a topic, where that is declared."""
    for table, declared in TABLES.items():
        if WithText() in declared.forget:
            naming = rows_holding(store, table, topic, *declared.text)
            drop_rows(store, table, rows_holding(store, table, banned) + naming)


def drop_bullets(store: Store, gone: list[str], reworded: list[str], kept: list[str]) -> None:
    """Remove bullets with their history. The last two groups are about to be written again."""
    _delete_declared(store, WithBullet, gone)
    _delete_declared(store, WithWording, reworded)
    store.rows(f"DELETE FROM bullets WHERE id {_ANY}", gone + reworded + kept)
    store.rows(f"DELETE FROM journal WHERE item {_ANY}", gone + reworded + kept)


def drop_history(store: Store, tombstone: Tombstone, banned: Ban, topic: Ban) -> None:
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
        [*tombstone.bullets, *_history_naming(store, topic)],
    )


def remains(connection: duckdb.DuckDBPyConnection, needles: list[str]) -> Iterator[str]:
    """The tables in which any of some lower-case texts still stands."""
    for table, columns in tables(connection).items():
        found = " OR ".join([f"contains(lower({_as_text(columns)}), ?)"] * len(needles))
        if connection.execute(f"FROM {table} WHERE {found} LIMIT 1", needles).fetchall():
            yield table


def bullets_among(connection: duckdb.DuckDBPyConnection, ids: list[str]) -> list[str]:
    """Those of some bullets that a database still has."""
    found = connection.execute(f"SELECT id FROM bullets WHERE id {_ANY}", [ids]).fetchall()
    return [id for (id,) in found]


def _delete_declared(store: Store, kind: type[WithSession | WithBullet], ids: list[str]) -> None:
    for table, declared in TABLES.items():
        for rule in declared.forget:
            if ids and isinstance(rule, kind):
                store.rows(f'DELETE FROM {table} WHERE "{rule.column}" {_ANY}', ids)


def _history_naming(store: Store, topic: Ban) -> set[str]:
    """The bullets that have ever had a wording that names a topic."""
    if not topic.has_text:
        return set()
    rows = store.rows(
        """SELECT DISTINCT item, unnest([before ->> 'content', after ->> 'content'])
        FROM journal WHERE starts_with(item, 'st-')"""
    )
    return {rows[place][0] for place in topic.found_in([text or "" for _, text in rows])}


def _as_text(types: dict[str, str], only: Collection[str] = ()) -> str:
    """An expression that joins a row's text columns, or only some of them."""
    joined = {
        "VARCHAR": '"{}"',
        "JSON": '"{}"',
        "VARCHAR[]": 'array_to_string("{}", chr(0))',
        "VARCHAR[][]": 'array_to_string(flatten("{}"), chr(0))',
    }
    parts = [joined[types[name]].format(name) for name in only or types if types[name] in joined]
    return f"concat_ws(chr(0), {', '.join(parts) or 'NULL'})"


def lies_in(path: str, hashes: set[int]) -> bool:
    """Whether a path, or a folder above it, is among some hashed ones."""
    return bool(hashes) and any(identity(str(p)) in hashes for p in (path, *Path(path).parents))
