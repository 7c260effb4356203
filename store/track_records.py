"""What compaction needs to know besides the bullets themselves."""

from collections.abc import Sequence

from ..playbook.track_record import Record
from .database import Store


def records(store: Store, project: str | None) -> dict[str, Record]:
    """The track records of those of a project's bullets that have one."""
    rows = store.rows(
        """WITH family AS (
            SELECT if(merged_into = '', id, merged_into) AS root, id, lesson, folded
            FROM bullets WHERE project IS NOT DISTINCT FROM ?
        ), facts AS (
            SELECT root, 'evidence' AS what, session, "at", standing
            FROM (SELECT root, unnest([lesson] || folded) AS lesson FROM family)
            JOIN evidence USING (lesson)
            UNION ALL
            SELECT root, verdict, session, "at", false FROM family JOIN votes ON bullet = id
        ), dated AS (
            SELECT root, what, standing, coalesce(nullif("at", 0), ended, 0) AS moment
            FROM facts LEFT JOIN sessions ON session = id
        )
        SELECT root, coalesce(min(moment) FILTER (what = 'evidence'), 0),
            coalesce(max(moment) FILTER (what IN ('evidence', 'helpful')), 0),
            coalesce(max(moment) FILTER (what != 'delivered'), 0), bool_or(standing)
        FROM dated GROUP BY root""",
        project,
    )
    return {root: Record(*rest) for root, *rest in rows}


def activity(store: Store, project: str | None) -> list[float]:
    """When each independent session of a project began, or with None of any project, in order."""
    return store.column(
        """SELECT min(started) FROM sessions WHERE coalesce(project = ?, true)
        GROUP BY origin HAVING bool_and(reflected >= events) ORDER BY 1""",
        project,
    )


def restored(store: Store, actors: Sequence[str]) -> set[str]:
    """The items of some actors' changes that the user undid."""
    query = """SELECT item FROM journal
        WHERE list_contains(?, actor) AND change IN (SELECT undoes FROM journal)"""
    return set(store.column(query, list(actors)))


def fingerprints(store: Store) -> list[tuple[str | None, int, int]]:
    """For each project, a hash of its live bullets and the bytes in its active ones."""
    return store.rows(
        """SELECT project, bit_xor(hash(id, project, content, status)),
            coalesce(sum(strlen(content) + strlen(id) + 4) FILTER (status = 'active'), 0)
        FROM bullets WHERE status IN ('active', 'candidate')
        GROUP BY project ORDER BY project NULLS FIRST"""
    )
