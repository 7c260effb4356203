"""Which project each repository, folder and earlier name leads to."""

from collections.abc import Iterable

from msgspec import Struct

from .database import Store


class Clone(Struct, frozen=True):
    """A repository on this machine, as it was at a moment."""

    id: str
    place: str
    project: str
    folder: str
    at: float


class Summary(Struct, frozen=True):
    """What the store has of a project."""

    name: str
    sessions: int
    bullets: int
    """The active ones."""
    places: list[str]
    folders: list[str]
    """Where its agents have worked on this machine."""


class Output(Struct, frozen=True):
    """A shell call that a session made in its own folder, and what it printed."""

    folder: str
    project: str
    command: str
    text: str


# A limited token's run could claim another project's folder, and so draw that project into its own.
# Likewise only this machine's logs, whose paths are absolute, say what a folder here once was.
PLACES = """WITH latest AS (
        FROM (FROM clones QUALIFY row_number() OVER (PARTITION BY id ORDER BY "at" DESC) = 1)
        QUALIFY row_number() OVER (PARTITION BY folder ORDER BY "at" DESC) = 1
    )
    SELECT place, min(project) AS project FROM (
        SELECT place, project FROM sessions WHERE NOT confined
        UNION SELECT project, project FROM bullets
        UNION SELECT 'merged:' || name, project FROM merged_names
        UNION SELECT 'deleted:' || folder, project FROM sessions
            WHERE NOT confined AND path ^@ '/' AND folder ^@ '/' AND folder != place
        UNION (SELECT 'clone:' || id, project FROM latest
            QUALIFY place ^@ '/' OR count(*) OVER (PARTITION BY project) = 1)
        UNION SELECT 'left:' || clones.place, project FROM clones JOIN latest USING (id, project)
            WHERE clones.place != latest.place AND NOT clones.place ^@ '/'
    ) WHERE place != '' GROUP BY place HAVING count(*) = 1"""


def known(store: Store) -> dict[str, str]:
    """The project that each place leads to, where all agree. See client/filing.py."""
    return dict(store.rows(PLACES))


def put_clones(store: Store, seen: Iterable[Clone]) -> None:
    """Add or replace clones."""
    store.append("clones", {(each.id, each.place): each for each in seen}.values(), upsert=True)


def clones(store: Store, projects: Iterable[str]) -> list[Clone]:
    """The clones of some projects."""
    return store.load(Clone, "FROM clones WHERE project IN (FROM unnest(?))", list(projects))


def summaries(store: Store) -> list[Summary]:
    """Every project that has a session, a bullet, a block or an attached file."""
    return store.load(
        Summary,
        """SELECT project AS name, sum(session)::INT AS sessions, sum(bullet)::INT AS bullets,
            coalesce(list_sort(list(DISTINCT place) FILTER (place != '')), []) AS places,
            coalesce(list_sort(list(DISTINCT folder) FILTER (folder ^@ '/')), []) AS folders
        FROM (
            SELECT project, 1 AS session, 0 AS bullet, place,
                if(path ^@ '/' AND NOT confined, folder, '') AS folder, true AS own
            FROM sessions WHERE events > 0
            UNION ALL SELECT project, 0, (status = 'active')::INT, '', '', true FROM bullets
            UNION ALL SELECT project, 0, 0, '', '', true FROM blocks
            UNION ALL SELECT project, 0, 0, '', '', true FROM attachments
            UNION ALL SELECT project, 0, 0, place, folder, false FROM clones
            UNION ALL SELECT project, 0, 0, name, '', false FROM merged_names
        ) WHERE project != '' AND project NOT IN (SELECT name FROM merged_names)
        GROUP BY project HAVING bool_or(own) ORDER BY project""",
    )


def new_folders(store: Store, since: float) -> list[str]:
    """The projects that are named after a folder, and have nothing but sessions read just now."""
    return store.column(
        """SELECT project FROM sessions
        WHERE project ^@ '/' AND NOT EXISTS (FROM bullets WHERE bullets.project = sessions.project)
            AND NOT EXISTS (FROM blocks WHERE blocks.project = sessions.project)
            AND project NOT IN (SELECT project FROM sources)
        GROUP BY project HAVING bool_and(
            folder = project AND place = project AND path ^@ '/' AND NOT confined
            AND reflected + consulted = 0
            AND (events = 0 OR id IN (SELECT session FROM events WHERE seq = 1 AND stored >= ?))
        )""",
        since,
    )


def git_outputs(store: Store, pattern: str, since: float) -> list[Output]:
    """The calls that match a pattern, made before their session went to any other folder."""
    return store.load(
        Output,
        """WITH calls AS (
            SELECT session, call, seq, text FROM events
            WHERE stored >= $2 AND kind = 'call' AND shell AND regexp_matches(text, $1)
        ), results AS (
            SELECT session, call, seq, text FROM events
            WHERE stored >= $2 AND kind = 'result' AND call IN (SELECT call FROM calls)
        )
        SELECT folder, project, calls.text AS command, results.text
        FROM calls ASOF JOIN results
            ON calls.session = results.session AND calls.call = results.call
            AND calls.seq < results.seq
        JOIN sessions ON calls.session = id
        WHERE path ^@ '/' AND folder ^@ '/' AND NOT confined AND NOT EXISTS (
            FROM visits WHERE visits.session = id AND visits.seq <= calls.seq
                AND NOT starts_with(visits.folder || '/', sessions.folder || '/')
        ) ORDER BY started, calls.seq""",
        pattern,
        since,
    )


def remotes(store: Store) -> list[tuple[str, str]]:
    """Each folder of this machine's logs, with each remote that it is known to have had."""
    return store.rows(
        """SELECT DISTINCT folder, place FROM sessions
        WHERE path ^@ '/' AND folder ^@ '/' AND NOT confined AND place != '' AND NOT place ^@ '/'"""
    )


def refile_folder(store: Store, folder: str, place: str, project: str) -> None:
    """Give the sessions of one of `new_folders` another place and project."""
    query = "UPDATE sessions SET place = ?, project = ? WHERE project = ?"
    store.rows(query, place, project, folder)
    store.touch([project], ())
