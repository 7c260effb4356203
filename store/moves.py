"""What has been moved from one project to another."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from msgspec import Struct

from ..playbook.evidence import lesson_key
from .database import Store
from .sessions import StoredSession

Kind = Literal["session", "source", "name", "managed file", "attachment", "project"]

_ANY = "IN (FROM unnest(?::VARCHAR[]))"
_COLUMNS: dict[Kind, tuple[str, str]] = {
    "session": ("sessions", "id"),
    "source": ("sources", "path"),
    "name": ("merged_names", "name"),
    "managed file": ("managed_files", "path"),
    "attachment": ("attachments", "path"),
}


class Move(Struct, frozen=True):
    """One thing's project, before and after. Either may be empty, for a source or a name.

    The kind `project` moves nothing. It says that `after` has taken work over from `before`.
    """

    kind: Kind
    item: str
    before: str
    after: str


def filed_under(store: Store, kind: Kind, project: str) -> list[str]:
    """A project's things of one kind."""
    table, key = _COLUMNS[kind]
    return store.column(f"SELECT {key} FROM {table} WHERE project = ? ORDER BY 1", project)


def apply(store: Store, moves: Sequence[Move], change: int, undoes: int = 0) -> None:
    """Carry out moves, and record them under a change's number."""
    names = [(each.item, "") for each in moves if each.kind == "name" and not each.before]
    store.append("merged_names", names, "name project", upsert=True)
    for kind, (table, key) in _COLUMNS.items():
        if own := [(m.item, m.before, m.after) for m in moves if m.kind == kind]:
            store.rows(
                f"""UPDATE {table} SET project = after
                FROM (SELECT unnest(?) AS item, unnest(?) AS before, unnest(?) AS after)
                WHERE {key} = item AND project = before""",
                *map(list, zip(*own, strict=True)),
            )
    store.rows("DELETE FROM merged_names WHERE project = ''")
    now = time.time()
    rows = [(change, now, undoes, m.kind, m.item, m.before, m.after) for m in moves]
    store.append("moves", rows, "change at undoes kind item before after")
    store.ban = None


def of_change(store: Store, change: int) -> list[Move]:
    """What a change moved."""
    return store.load(Move, "FROM moves WHERE change = ?", change)


def made_at(store: Store, change: int) -> float:
    """When a change moved things."""
    return store.column('SELECT min("at") FROM moves WHERE change = ?', change)[0]


def later_changes(store: Store, change: int) -> list[int]:
    """The later changes, not undone, that moved things into or out of the same projects."""
    return store.column(
        """WITH names AS (SELECT unnest([before, after]) AS name FROM moves WHERE change = $1)
        SELECT DISTINCT change FROM moves WHERE undoes = $1 OR (
            change > $1 AND undoes = 0 AND change NOT IN (SELECT undoes FROM moves)
            AND EXISTS (FROM names WHERE name != '' AND name IN (before, after))
        ) ORDER BY 1 DESC""",
        change,
    )


def former_names(store: Store) -> dict[str, tuple[str, ...]]:
    """The other names that each project's lessons may have been learned under."""
    found = defaultdict[str, set[str]](set)
    query = "SELECT before, after FROM moves WHERE kind = 'project' ORDER BY change"
    for before, after in store.rows(query):
        found[after] |= {before, *found.get(before, ())} - {after}
    return {project: tuple(sorted(names)) for project, names in found.items()}


def drop_former_names(store: Store, change: int) -> None:
    """Let the projects of a change be as unrelated as they were before it."""
    store.rows("DELETE FROM moves WHERE kind = 'project' AND change = ?", change)


def sessions_of(store: Store, projects: Iterable[str], since: float = 0) -> list[StoredSession]:
    """Some projects' sessions, or only those first read after a moment."""
    query = f"""FROM sessions WHERE project {_ANY} AND ($2 = 0
        OR id IN (SELECT session FROM events WHERE seq = 1 AND stored > $2))"""
    return store.load(StoredSession, query.replace("?", "$1"), list(projects), since)


def reflect_again(store: Store, projects: Iterable[str]) -> None:
    """Have the built-in Reflector start afresh on the sessions that still have all their events."""
    ids = store.column(
        f"""SELECT id FROM sessions
        WHERE project {_ANY} AND id IN (SELECT session FROM events WHERE seq = 1)""",
        list(projects),
    )
    store.rows(f"UPDATE sessions SET reflected = 0 WHERE id {_ANY}", ids)
    store.rows(f"DELETE FROM failures WHERE session {_ANY}", ids)
    store.rows(
        f"INSERT INTO uncurated BY NAME SELECT DISTINCT lesson FROM evidence WHERE session {_ANY}",
        ids,
    )
    store.rows(f"DELETE FROM evidence WHERE author = 'builtin' AND session {_ANY}", ids)


def drop_model_evidence(store: Store, sessions: list[str]) -> None:
    """Drop what models and agents wrote from some sessions, so that a model reads them again."""
    these = f"FROM evidence WHERE author != 'builtin' AND session {_ANY}"
    store.rows(f"INSERT INTO uncurated BY NAME SELECT DISTINCT lesson {these}", sessions)
    store.rows(f"DELETE {these}", sessions)
    store.rows(f"UPDATE sessions SET consulted = 0 WHERE id {_ANY}", sessions)


def separate_evidence(store: Store, projects: Iterable[str]) -> None:
    """Give evidence a lesson of its own where its bullet is now in another project."""
    for lesson, project, decided in store.rows(
        f"""SELECT evidence.lesson, sessions.project, bool_or(status = 'retired' AND settled)
        FROM evidence JOIN sessions ON session = sessions.id
        JOIN (SELECT project, status, settled, unnest([lesson] || folded) AS lesson FROM bullets)
            AS told USING (lesson)
        WHERE sessions.project {_ANY} GROUP BY ALL
        HAVING bool_and(told.project IS NOT NULL AND told.project != sessions.project)""",
        list(projects),
    ):
        these = "WHERE lesson = ? AND session IN (SELECT id FROM sessions WHERE project = ?)"
        key = lesson_key(project, "moved", lesson)
        if decided:
            store.rows(f"DELETE FROM evidence {these}", lesson, project)
        else:
            store.rows(f"UPDATE evidence SET lesson = ? {these}", key, lesson, project)
        store.append("uncurated", [(lesson,), (key,)], "lesson")


def erase(store: Store, forgotten: Callable[[str], bool]) -> None:
    """Remove the names of forgotten projects. One stays if another project's keys hash it."""
    names = store.column(
        """SELECT project FROM clones UNION SELECT project FROM merged_names
        UNION SELECT unnest([before, after]) FROM moves"""
    )
    gone = list(filter(forgotten, names))
    store.rows(f"DELETE FROM clones WHERE project {_ANY}", gone)
    store.rows(f"DELETE FROM merged_names WHERE project {_ANY}", gone)
    query = f"DELETE FROM moves WHERE after {_ANY} OR (before {_ANY} AND kind != 'project')"
    store.rows(query, gone, gone)
