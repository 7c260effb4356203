"""Bullets' vectors. Each is tied to the text that it came from, so an edit voids it."""

from collections.abc import Iterable

from .database import Store

_OF_ITS_TEXT = "meanings.bullet = bullets.id AND meanings.digest = md5(bullets.content)"
_WAITING = f"FROM bullets ANTI JOIN meanings ON {_OF_ITS_TEXT} WHERE status = 'active'"

PUBLISHED = f"""SELECT bullet, vector FROM live.meanings JOIN live.bullets ON {_OF_ITS_TEXT}
    WHERE status = 'active'"""


def waiting(store: Store, limit: int) -> dict[str, str]:
    """The text of some active bullets that have no vector, by id, newest first."""
    return dict(store.rows(f"SELECT id, content {_WAITING} ORDER BY updated DESC LIMIT ?", limit))


def census(store: Store) -> tuple[int, int]:
    """The number of active bullets that have no vector, and of all active bullets."""
    active = "SELECT count(*) FROM bullets WHERE status = 'active'"
    return store.rows(f"SELECT count(*), ({active}) {_WAITING}")[0]


def of_bullets(store: Store, ids: list[str]) -> dict[str, bytes]:
    """The vectors of those bullets that have one."""
    joined = f"meanings JOIN bullets ON {_OF_ITS_TEXT}"
    return dict(store.rows(f"SELECT id, vector FROM {joined} WHERE id IN (FROM unnest(?))", ids))


def keep(store: Store, embedded: Iterable[tuple[str, str, bytes]]) -> None:
    """Store (id, text, vector) rows, but none for a text that was edited or forgotten meanwhile."""
    rows = list(embedded)
    with store.transaction():
        query = (
            "SELECT id, content, md5(content), project FROM bullets WHERE id IN (FROM unnest(?))"
        )
        now = {(id, text): rest for id, text, *rest in store.rows(query, [row[0] for row in rows])}
        kept = [(id, *now[id, text], vector) for id, text, vector in rows if (id, text) in now]
        store.rows("DELETE FROM meanings WHERE bullet IN (FROM unnest(?))", [r[0] for r in kept])
        vectors = [(id, digest, vector) for id, digest, _, vector in kept]
        store.append("meanings", vectors, "bullet digest vector")
        store.touch((project for _, _, project, _ in kept), (id for id, *_ in kept))


def prune(store: Store) -> None:
    """Delete the vectors of texts that are gone."""
    store.rows(f"DELETE FROM meanings WHERE NOT EXISTS (FROM bullets WHERE {_OF_ITS_TEXT})")
