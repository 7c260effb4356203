"""Told, and still happening: the bullets whose error came although the agent had them."""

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
        """WITH ballots AS (
            SELECT if(merged_into = '', id, merged_into) AS id, session, "at",
                verdict = 'recurred' AS again
            FROM votes JOIN bullets ON bullet = id
        )
        SELECT id, project, content, count(DISTINCT session) AS told,
            count(DISTINCT session) FILTER (again) AS recurred,
            arg_max(session, ("at", session)) FILTER (again) AS session,
            max("at") FILTER (again) AS "at"
        FROM bullets JOIN ballots USING (id)
        WHERE status IN ('active', 'candidate') AND coalesce(project = ?, true)
        GROUP BY id, project, content HAVING bool_or(again)
        ORDER BY recurred DESC, 7 DESC, id LIMIT ?""",
        project,
        limit,
    )
