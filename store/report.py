"""What `report` counts. All of it outlives the events."""

from collections.abc import Iterable

from ..playbook.bullet import Bullet
from ..playbook.sighting import Delivery, Sighting, Span
from .bullets import counted
from .database import Store

_CHANGED = """SELECT DISTINCT item FROM journal JOIN bullets ON item = id
    WHERE coalesce(bullets.project = ?, true) AND "at" >= ?"""


def spans(store: Store, project: str | None) -> list[Span]:
    """The sessions of one project or of all, oldest first."""
    return store.load(
        Span,
        """SELECT id, project, origin, started, ended, calls, failures FROM sessions
        WHERE events > 0 AND reflected > 0 AND coalesce(project = ?, true) ORDER BY started, id""",
        project,
    )


def failing(store: Store) -> set[str]:
    """The projects in which calls have failed in several independent sessions."""
    query = """SELECT project FROM evidence JOIN sessions ON session = id
        WHERE author = 'builtin' AND kind IN ('failure', 'refusal')
        GROUP BY project HAVING count(DISTINCT origin) > 1"""
    return set(store.column(query))


def reported(
    store: Store, project: str | None, lessons: Iterable[str], triggers: Iterable[str]
) -> list[Bullet]:
    """The bullets that a report may name, with those that were merged into them.

    They tell some lessons, answer some errors, were given to agents, or are repeated instructions.
    """
    root = "if(merged_into = '', id, merged_into)"
    where = f"""coalesce(project = $1, true) AND {root} IN (
        WITH told AS NOT MATERIALIZED (
            SELECT {root} AS root, lesson FROM bullets
            UNION ALL SELECT {root}, unnest(folded) FROM bullets
        )
        SELECT root FROM told WHERE lesson IN (FROM unnest($2::VARCHAR[]))
        UNION SELECT root FROM (SELECT {root} AS root, unnest(triggers) AS error FROM bullets)
            WHERE error IN (FROM unnest($3::VARCHAR[]))
        UNION SELECT {root} FROM bullets WHERE id IN (SELECT bullet FROM votes)
        UNION SELECT root FROM told JOIN evidence USING (lesson)
            WHERE root IN (SELECT id FROM bullets WHERE section = 'instructions')
            GROUP BY root HAVING count(*) > 1
    )"""
    return store.load(Bullet, counted(where), project, list(lessons), list(triggers))


def undecided(store: Store, reason: str | None) -> list[Bullet]:
    """The held bullets, and the candidates that have some reason, or with None all of them."""
    where = "status = 'held' OR status = 'candidate' AND coalesce(reason = ?, true)"
    return store.load(Bullet, counted(where), reason)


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


def learned(store: Store, project: str | None, since: float) -> list[str]:
    """The bullets that have turned active since a moment, and still are. Not the user's own."""
    query = f"""{_CHANGED} AND growth > 0 AND status = 'active'
        AND action != 'undo' AND author NOT IN ('user', 'import') ORDER BY 1"""
    return store.column(query, project, since)


def retired(store: Store, project: str | None, since: float) -> list[str]:
    """The bullets that have been retired since a moment, and still are. A merge is not counted."""
    query = f"""{_CHANGED} AND status = 'retired' AND merged_into = '' AND before NOT NULL
        AND (after ->> 'status') = 'retired' AND (before ->> 'status') != 'retired' ORDER BY 1"""
    return store.column(query, project, since)
