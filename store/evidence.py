"""Evidence and votes."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from ..playbook.evidence import LATEST_ROWS, Evidence, Reflection, Vote
from ..playbook.tombstone import FORGOTTEN
from . import bullets, forget, trends
from .database import Store


def evidence(store: Store, lessons: Iterable[str]) -> list[Evidence]:
    """The evidence for some lessons, oldest first."""
    return store.load(
        Evidence,
        'FROM evidence WHERE lesson IN (FROM unnest(?)) ORDER BY "at", session, events, author',
        list(lessons),
    )


def worded(store: Store, lessons: Iterable[str]) -> list[Evidence]:
    """The evidence for some lessons that a model or an agent wrote."""
    query = """FROM evidence WHERE author != 'builtin' AND lesson IN (FROM unnest(?))
        ORDER BY "at", session, events, author"""
    return store.load(Evidence, query, list(lessons))


def counted(store: Store, projects: Iterable[str]) -> list[Evidence]:
    """The built-in Reflector's evidence for some projects: as much of each lesson as it reads."""
    return store.load(
        Evidence,
        """FROM evidence WHERE author = 'builtin'
            AND session IN (SELECT id FROM sessions WHERE project IN (FROM unnest(?::VARCHAR[])))
        QUALIFY ? >= rank() OVER (
            PARTITION BY lesson ORDER BY "at" DESC, session DESC, events DESC
        )""",
        list(projects),
        LATEST_ROWS,
    )


def counted_projects(store: Store, lessons: Iterable[str]) -> set[str]:
    """The projects in which the built-in Reflector has evidence for some lessons."""
    query = """SELECT DISTINCT project FROM evidence JOIN sessions ON session = id
        WHERE author = 'builtin' AND lesson IN (FROM unnest(?))"""
    return set(store.column(query, list(lessons)))


def sessions_that_ran(store: Store, program: str, after: float) -> list[str]:
    """The sessions in which a program has worked since some moment."""
    query = """SELECT DISTINCT session FROM evidence WHERE kind = 'usage' AND "at" > ?
        AND starts_with(quote || ' ', ? || ' ') AND (detail ->> 'worked') NOT NULL"""
    return store.column(query, after, program)


def votes(store: Store, ids: Iterable[str]) -> list[Vote]:
    """The votes on some bullets, oldest first."""
    return store.load(
        Vote, 'FROM votes WHERE bullet IN (FROM unnest(?)) ORDER BY "at", session', list(ids)
    )


def withdraw(store: Store, sessions: list[str]) -> None:
    """Drop what was concluded from some sessions, so that they can be reflected on afresh."""
    these = "WHERE session IN (FROM unnest(?))"
    reconsider(store, store.column(f"DELETE FROM evidence {these} RETURNING lesson", sessions))


def replace_format_1(store: Store, sessions: list[str]) -> None:
    """Stop counting what release 0.1.0 concluded from sessions that were read from their start."""
    query = """UPDATE evidence SET kind = 'replaced', standing = false
        WHERE kind = 'format 1' AND session IN (FROM unnest(?::VARCHAR[])) RETURNING lesson"""
    reconsider(store, store.column(query, sessions))


def lessons_of(store: Store, sessions: Iterable[str]) -> set[str]:
    """The lessons that some sessions are evidence for."""
    query = "SELECT DISTINCT lesson FROM evidence WHERE session IN (FROM unnest(?))"
    return set(store.column(query, list(sessions)))


def reconsider(store: Store, lessons: Iterable[str]) -> None:
    """Have the Curator derive some lessons again, and their bullets' counters published."""
    keys = list(lessons)
    store.append("uncurated", zip(keys), "lesson")
    bullets.recount(store, "lesson", keys)


def uncurated(store: Store) -> list[str]:
    """The lessons that wait for the Curator."""
    return store.column("SELECT DISTINCT lesson FROM uncurated")


def mark_curated(store: Store, lessons: Iterable[str]) -> None:
    """Take lessons off the queue. Call it in the transaction that curates them."""
    store.rows("DELETE FROM uncurated WHERE lesson IN (FROM unnest(?))", list(lessons))


def add_reflection(store: Store, reflection: Reflection) -> None:
    """Store the rows that are new, and queue their lessons for the Curator."""
    rows = {(e.lesson, e.session, e.events, e.kind): e for e in reflection.evidence}
    cast = {(v.bullet, v.session, v.verdict, v.author): v for v in reflection.votes}
    sessions = list({each.session for each in (*reflection.evidence, *reflection.votes)})
    of_these = "WHERE session IN (FROM unnest(?))"
    with store.transaction():
        old_sessions: set[str] = set()
        for lesson, session, events, kind in store.rows(
            f"SELECT lesson, session, events, kind FROM evidence {of_these}", sessions
        ):
            rows.pop((lesson, session, tuple(events), kind), None)
            old_sessions.add(session)
        for old in store.rows(
            f"SELECT bullet, session, verdict, author FROM votes {of_these}", sessions
        ):
            cast.pop(old, None)
        banned = forget.ban(store)
        texts = [_text(row) for row in rows.values()] if banned.has_text else []
        barred = banned.found_in(texts)
        rows = {
            key: row
            for place, (key, row) in enumerate(rows.items())
            if place not in barred
            and row.lesson not in banned.lessons
            and FORGOTTEN not in row.content
        }
        # A failure comes again once a resumed session shows what followed it.
        if longer := [
            row for row in rows.values() if row.kind == "failure" and row.session in old_sessions
        ]:
            store.rows(
                """DELETE FROM evidence WHERE (lesson, session, events[1]) IN (
                    SELECT unnest(?), unnest(?), unnest(?))""",
                *zip(*((row.lesson, row.session, row.events[0]) for row in longer), strict=True),
            )
        # A rule that the hook kept at once cites no event. The log's own row takes its place.
        if logged := [row.lesson for row in rows.values() if row.standing and row.events]:
            store.rows(
                """DELETE FROM evidence WHERE kind = 'instruction' AND len(events) = 0
                    AND lesson IN (FROM unnest(?))""",
                logged,
            )
        store.append("evidence", (replace(row, detail=_json(row)) for row in rows.values()))
        said = (replace(v, why="") if banned.found_in([v.why]) else v for v in cast.values())
        store.append("votes", said)
        trends.add_failures(store, reflection.failures)
        reconsider(store, {row.lesson for row in rows.values()})
        bullets.recount(store, "id", [vote.bullet for vote in cast.values()])


def _text(row: Evidence) -> str:
    return "\n".join((row.content, row.quote, *row.triggers, *row.commands, _json(row) or ""))


def _json(row: Evidence) -> str | None:
    return row.detail and msgspec.json.encode(row.detail).decode()
