"""A project's past sessions: searching them, and finding those that blocks are kept from."""

from collections.abc import Sequence

from msgspec import Struct

from ..playbook.trace import Kind
from .database import Store
from .sessions import StoredSession


class Said(Struct, frozen=True):
    """An event that a search found."""

    session: str
    seq: int
    at: float
    kind: Kind
    text: str


class Among(Struct, frozen=True):
    """The sessions of a project that a search covers: those that any of these selects."""

    session: str = ""
    user: str = ""
    owner: bool = False
    everyone: bool = False


def search(
    store: Store,
    project: str,
    among: Among,
    barred: list[str],
    words: Sequence[str],
    kinds: Sequence[Kind],
    most: int,
) -> list[Said]:
    """The latest events of some sessions that hold all of some words, in any case.

    The `barred` sessions are left out.
    """
    held = " AND ".join(["regexp_matches(text, regexp_escape(?), 'i')"] * len(words))
    rows = store.search(
        f"""SELECT session, seq, "at", kind, text FROM events
        WHERE kind IN ({", ".join("?" * len(kinds))}) AND {held}
            AND session IN (SELECT id FROM sessions
                WHERE project = ? AND id NOT IN (FROM unnest(?::VARCHAR[]))
                AND (id = ? OR "user" = ? OR (? AND owner AND "user" = '') OR ?))
        ORDER BY "at" DESC, seq DESC LIMIT {most}""",
        *kinds,
        *words,
        project,
        barred,
        among.session,
        among.user or None,
        among.owner,
        among.everyone,
    )
    return [Said(session, seq, at, Kind(kind), text) for session, seq, at, kind, text in rows]


def owner_sessions(store: Store, project: str) -> list[StoredSession]:
    """The sessions in which a project's owner took part, latest first."""
    query = "FROM sessions WHERE project = ? AND owner AND events > 0 ORDER BY ended DESC, id"
    return store.load(StoredSession, query, project)


def keeper_positions(store: Store) -> dict[str, int]:
    """The last event of each session that the model has seen while keeping blocks."""
    return dict(store.rows("SELECT session, seq FROM noted"))


def set_keeper_positions(store: Store, positions: dict[str, int]) -> None:
    """Change some of those positions."""
    store.append("noted", positions.items(), "session seq", upsert=True)


def recaps(store: Store) -> dict[str, int]:
    """For each block of recent work, a hash of what it was last written from."""
    return dict(store.rows("SELECT block, digest FROM recaps"))


def set_recaps(store: Store, digests: dict[str, int]) -> None:
    """Replace what `recaps` gives."""
    with store.transaction():
        store.rows("DELETE FROM recaps")
        store.append("recaps", digests.items(), "block digest")
