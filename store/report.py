"""What `report` counts. All of it outlives the events."""

from collections.abc import Iterable

from ..playbook.sighting import Delivery, Sighting, Span
from .database import Store


def spans(store: Store, project: str | None) -> list[Span]:
    """The sessions of one project or of all, oldest first."""
    return store.load(
        Span,
        """SELECT id, project, origin, started, ended, calls, failures FROM sessions
        WHERE events > 0 AND reflected > 0 AND coalesce(project = ?, true) ORDER BY started, id""",
        project,
    )


def sightings(store: Store, lessons: Iterable[str], cap: int) -> list[Sighting]:
    """Every sighting of some lessons.

    A session has only `cap` rows of evidence for a lesson. Its later failed calls count too, if
    they have the error line that all of those rows had.
    """
    return store.load(
        Sighting,
        """WITH seen AS (
            SELECT lesson, session, events[1] AS first, coalesce(events[2], events[1]) AS last, "at"
            FROM evidence WHERE lesson IN (FROM unnest(?::VARCHAR[])) AND author = 'builtin'
                AND kind IN ('failure', 'refusal', 'lint', 'instruction')
                AND len(events) > 0  -- a rule taught in the chat has none until its log is read
        ), capped AS (
            SELECT lesson, seen.session, min(error) AS error, max(last) AS latest
            FROM seen JOIN failures ON seen.session = failures.session AND last = event
            GROUP BY ALL
            HAVING count(DISTINCT last) >= ? AND min(error) = max(error) AND min(error) != 0
        )
        FROM seen UNION
        SELECT lesson, session, event, event, "at" FROM capped JOIN failures USING (session, error)
        WHERE event > latest""",
        list(lessons),
        cap,
    )


def deliveries(store: Store, project: str | None) -> list[Delivery]:
    """The deliveries to a project's sessions, or to all. A merged bullet's go to its heir."""
    return store.load(
        Delivery,
        """SELECT if(merged_into = '', bullet, merged_into) AS bullet, session,
            min(event) FILTER (verdict = 'delivered') AS event,
            bool_or(verdict = 'recurred') AS recurred
        FROM votes JOIN bullets ON bullet = bullets.id JOIN sessions ON session = sessions.id
        WHERE coalesce(sessions.project = ?, true)
        GROUP BY 1, 2 HAVING bool_or(verdict = 'delivered')""",
        project,
    )


def learned(store: Store, since: float) -> set[str]:
    """The bullets that have turned active since a moment, and still are. Not the user's own."""
    query = """SELECT item FROM journal JOIN bullets ON item = id
        WHERE "at" >= ? AND growth > 0 AND status = 'active'
            AND action != 'undo' AND author NOT IN ('user', 'import')"""
    return set(store.column(query, since))


def retired(store: Store, since: float) -> set[str]:
    """The bullets that have been retired since a moment, and still are. A merge is not counted."""
    query = """SELECT item FROM journal JOIN bullets ON item = id
        WHERE "at" >= ? AND status = 'retired' AND merged_into = ''
            AND (after ->> 'status') = 'retired' AND (before ->> 'status') != 'retired'"""
    return set(store.column(query, since))
