"""Evidence and votes."""

from collections.abc import Iterable

from msgspec.structs import astuple, replace

from ..playbook.evidence import Evidence, Reflection, Vote
from ..playbook.tombstone import FORGOTTEN
from . import forget, trends
from .database import Store


def evidence(store: Store, lessons: Iterable[str]) -> list[Evidence]:
    """The evidence for some lessons, oldest first."""
    return store.load(
        Evidence,
        'FROM evidence WHERE lesson IN (FROM unnest(?)) ORDER BY "at", session, events, author',
        list(lessons),
    )


def votes(store: Store, bullets: Iterable[str]) -> list[Vote]:
    """The votes on some bullets, oldest first."""
    return store.load(
        Vote, 'FROM votes WHERE bullet IN (FROM unnest(?)) ORDER BY "at", session', list(bullets)
    )


def withdraw(store: Store, sessions: list[str]) -> None:
    """Drop what was concluded from some sessions, so that they can be reflected on afresh."""
    these = "WHERE session IN (FROM unnest(?))"
    reconsider(store, store.column(f"DELETE FROM evidence {these} RETURNING lesson", sessions))


def lessons_of(store: Store, sessions: Iterable[str]) -> set[str]:
    """The lessons that some sessions are evidence for."""
    query = "SELECT DISTINCT lesson FROM evidence WHERE session IN (FROM unnest(?))"
    return set(store.column(query, list(sessions)))


def reconsider(store: Store, lessons: Iterable[str]) -> None:
    """Have the Curator derive some lessons again."""
    store.append("uncurated", [(lesson,) for lesson in lessons])


def uncurated(store: Store) -> list[str]:
    """The lessons that wait for the Curator."""
    return store.column("SELECT DISTINCT lesson FROM uncurated")


def mark_curated(store: Store, lessons: Iterable[str]) -> None:
    """Take lessons off the queue. Call it in the transaction that curates them."""
    store.rows("DELETE FROM uncurated WHERE lesson IN (FROM unnest(?))", list(lessons))


def add_reflection(store: Store, reflection: Reflection) -> None:
    """Store the rows that are new, and queue their lessons for the Curator."""
    rows = {(e.lesson, e.session, e.events, e.author): e for e in reflection.evidence}
    cast = {(v.bullet, v.session, v.verdict, v.author): v for v in reflection.votes}
    sessions = list({each.session for each in (*reflection.evidence, *reflection.votes)})
    of_these = "WHERE session IN (FROM unnest(?))"
    with store.transaction():
        for lesson, session, events, author in store.rows(
            f"SELECT lesson, session, events, author FROM evidence {of_these}", sessions
        ):
            rows.pop((lesson, session, tuple(events), author), None)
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
        store.append("evidence", map(astuple, rows.values()))
        said = (replace(v, why="") if banned.found_in([v.why]) else v for v in cast.values())
        store.append("votes", map(astuple, said))
        trends.add_failures(store, reflection.failures)
        lessons = {row.lesson for row in rows.values()}
        reconsider(store, lessons)
        store.touch(
            store.column(
                """SELECT DISTINCT project FROM bullets
                WHERE lesson IN (FROM unnest(?)) OR id IN (FROM unnest(?))""",
                list(lessons),
                [vote.bullet for vote in cast.values()],
            )
        )


def _text(row: Evidence) -> str:
    return "\n".join(
        (row.content, row.quote, *row.triggers, *row.commands, *(v for _, v in row.facts))
    )
