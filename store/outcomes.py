"""Finding the sessions that a verdict is about."""

from .database import Store


def sessions_named(store: Store, ids: list[str], project: str | None) -> dict[str, list[str]]:
    """The sessions that each id names: the one with that id, or else the trials of that task.

    A task's id may be given without the benchmark's name, which adapters put before a colon,
    and a session's without the mark that sets it apart from its namesake in another project.
    """
    rows = store.rows(
        """SELECT name, coalesce(list(DISTINCT id) FILTER (own = name), list(DISTINCT id)) FROM (
            SELECT id, regexp_replace(id, '(@[0-9a-f]{8})+$', '') AS own,
                unnest([id, own, task, regexp_replace(task, '^[^:]*:', '')]) AS name
            FROM sessions WHERE events > 0 AND project = coalesce(?, project)
        ) WHERE name != '' AND name IN (FROM unnest(?)) GROUP BY name""",
        project,
        ids,
    )
    return dict(rows)
