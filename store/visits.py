"""Where sessions worked. The privacy lists need it after the folders themselves have gone."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from .database import Store


class Visit(Struct, frozen=True):
    """A session was in a folder."""

    session: str
    folder: str
    places: tuple[str, ...]
    """The repositories around the folder, as top folders and as remotes."""
    seq: int = 0
    """The first event there, or 0 for the folder that the session started in."""


class Workplace(Struct, frozen=True):
    """A folder, and the sessions of one project that hold work done there."""

    project: str
    filed_under: str
    """The project that the work itself belongs to. For a subagent it may be its parent's."""
    folder: str
    places: tuple[str, ...]
    sessions: tuple[str, ...]


_STARTS = "SELECT id AS session, folder, [place] AS places, 0 AS seq FROM sessions"


def add(store: Store, new: Iterable[Visit]) -> None:
    """Record visits."""
    store.append("visits", new)


def of_sessions(store: Store, ids: Iterable[str]) -> defaultdict[str, list[Visit]]:
    """The visits of some sessions, oldest first."""
    found = defaultdict[str, list[Visit]](list)
    query = "FROM visits WHERE session IN (FROM unnest(?)) ORDER BY seq"
    for visit in store.load(Visit, query, list(ids)):
        found[visit.session].append(visit)
    return found


def workplaces(store: Store) -> list[Workplace]:
    """Where all stored work was done. A subagent or a fork knows what its parent did."""
    return store.load(
        Workplace,
        f"""WITH own AS (
            SELECT id, project, visit.folder, places
            FROM (FROM visits UNION ALL BY NAME {_STARTS}) AS visit JOIN sessions ON session = id
            WHERE seq <= events
        )
        SELECT project, filed_under, folder, places, list(id) AS sessions FROM (
            SELECT id, project, project AS filed_under, folder, places FROM own
            UNION SELECT child.id, child.project, own.project, own.folder, places
            FROM sessions child JOIN own ON child.parent = own.id
        ) GROUP BY ALL""",
    )


def remembered(store: Store) -> dict[str, set[str]]:
    """The places that each folder has been known as."""
    found = defaultdict[str, set[str]](set)
    query = f"SELECT DISTINCT folder, places FROM (FROM visits UNION ALL BY NAME {_STARTS})"
    for folder, places in store.rows(query):
        for key in (folder, *places):
            if key.startswith("/"):
                found[key].update(filter(None, places))
    return dict(found)
