"""The bullets whose error came again although the agent had been given them."""

from msgspec import Struct

from .database import Store


class Recurrence(Struct, frozen=True):
    """A bullet that is not doing its job."""

    id: str
    project: str | None
    content: str
    told: int
    """The sessions that had it."""
    recurred: int
    """Those of them in which its error came anyway."""
    session: str
    """The latest of those."""
    at: float


def recurrences(
    store: Store, project: str | None = None, limit: int | None = None
) -> list[Recurrence]:
    """Those that a project's agents still get, or any agents, the most frequent first."""
    return store.load(
        Recurrence,
        """WITH ballots AS NOT MATERIALIZED (
            SELECT coalesce(merged_into, bullet) AS id, session, "at", verdict FROM votes
            LEFT JOIN (SELECT id, merged_into FROM bullets WHERE merged_into != '') ON bullet = id
        ), again AS (
            SELECT id, count(DISTINCT session) AS recurred,
                arg_max(session, ("at", session)) AS session, max("at") AS "at"
            FROM ballots WHERE verdict = 'recurred' GROUP BY id
        ), reach AS (
            SELECT id, count(DISTINCT session) AS told
            FROM ballots SEMI JOIN again USING (id) GROUP BY id
        )
        SELECT id, project, content, told, recurred, session, "at"
        FROM again JOIN reach USING (id) JOIN bullets USING (id)
        WHERE status IN ('active', 'candidate') AND coalesce(project = ?, true)
        ORDER BY recurred DESC, "at" DESC, id LIMIT ?""",
        project,
        limit,
    )
