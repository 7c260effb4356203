"""The playbook a page at a time. Counters are derived only for the bullets on the page."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from ..playbook.bullet import Bullet, Status
from ..playbook.words import prefixes
from . import bullets
from .database import Store
from .pairs import doubtful

Order = Literal["newest", "oldest", "changed"]

_ORDERS: dict[Order, str] = {
    "newest": "length(id) DESC, id DESC",
    "oldest": "length(id), id",
    "changed": "updated DESC, length(id) DESC, id DESC",
}


class Page(Struct, frozen=True):
    """Some bullets, and how many there are on all pages."""

    total: int
    bullets: list[Bullet]


class Project(Struct, frozen=True):
    """A project that has bullets, sessions or blocks."""

    name: str
    bullets: int
    sessions: int


class Compaction(Struct, frozen=True):
    """A change that refining made."""

    change: int
    at: float
    project: str | None
    steps: int
    dropped: int
    """How many fewer active bullets it left."""
    undone: bool


def search(
    store: Store,
    query: str,
    equal: dict[Literal["project", "status", "section", "pinned"], object],
    order: Order,
    offset: int,
    limit: int,
) -> Page:
    """The bullets that have some fields, and a query's id or all of its words in any form."""
    tests = [f"{field} IS NOT DISTINCT FROM ?" for field in equal]
    values = list(equal.values())
    if forms := [words for words in (query.split(), prefixes(query)) if words]:
        holds = [" AND ".join(["contains(lower(content), lower(?))"] * len(w)) for w in forms]
        tests.append(f"(id = ? OR {' OR '.join(holds)})")
        values += [bullets.spelled(query), *(word for words in forms for word in words)]
    return _page(store, " AND ".join(tests) or "true", values, order, offset, limit)


def learned(store: Store, project: str | None, since: float, limit: int) -> Page:
    """The active bullets that turned active after a moment, other than by the user's hand."""
    where = """status = ? AND (? IS NULL OR project = ?) AND id IN (
        SELECT item FROM journal WHERE growth > 0 AND "at" > ? AND actor != 'user')"""
    return _page(store, where, [Status.ACTIVE.value, project, project, since], "changed", 0, limit)


def disputed(
    store: Store, offset: int, limit: int, project: str = ""
) -> tuple[int, list[tuple[Bullet, Bullet]]]:
    """The number of pairs that wait for a person, and a page: conflicts, then doubtful pairs."""
    with store.lock:
        pairs = store.rows(
            """WITH live AS MATERIALIZED (
                SELECT id, conflicts FROM bullets
                WHERE len(conflicts) > 0 AND status IN ('active', 'candidate')
            ), claims AS (SELECT id, unnest(conflicts) AS other FROM live)
            SELECT DISTINCT least(id, other), greatest(id, other) FROM claims
            WHERE other IN (SELECT id FROM bullets WHERE status IN ('active', 'candidate'))
            ORDER BY 2 DESC, 1"""
        )
        pairs = list(dict.fromkeys([*pairs, *doubtful(store)]))
        if project and pairs:
            query = "SELECT id FROM bullets WHERE project != ? AND id IN (FROM unnest(?))"
            others = set(store.column(query, project, [id for pair in pairs for id in pair]))
            pairs = [pair for pair in pairs if others.isdisjoint(pair)]
        shown = pairs[offset : offset + limit]
        found = bullets.by_id(store, {id for pair in shown for id in pair}) if shown else {}
    return len(pairs), [(found[first], found[second]) for first, second in shown]


def projects(store: Store) -> list[Project]:
    """Every project, the one with the most bullets first."""
    return store.load(
        Project,
        """SELECT project AS name, sum(bullet)::BIGINT AS bullets, sum(run)::BIGINT AS sessions
        FROM (
            SELECT project, 1 AS bullet, 0 AS run FROM bullets
            UNION ALL SELECT project, 0, 1 FROM sessions UNION ALL SELECT project, 0, 0 FROM blocks
        ) WHERE project != '' GROUP BY name ORDER BY bullets DESC, name""",
    )


def sections(store: Store) -> list[str]:
    """Every section that has a bullet."""
    return store.column("SELECT DISTINCT section FROM bullets ORDER BY 1")


def compactions(store: Store, refiners: Sequence[str], limit: int) -> list[Compaction]:
    """Some actors' latest changes, newest first."""
    return store.load(
        Compaction,
        """SELECT change, "at", arg_min(project, step) AS project, count(*) AS steps,
            -sum(growth)::BIGINT AS dropped,
            change IN (SELECT DISTINCT undoes FROM journal) AS undone
        FROM journal WHERE list_contains(?, actor)
        GROUP BY change, "at" ORDER BY change DESC LIMIT ?""",
        list(refiners),
        limit,
    )


def _page(
    store: Store, where: str, values: list[object], order: Order, offset: int, limit: int
) -> Page:
    with store.lock:
        total, ids = store.rows(
            f"""WITH matches AS MATERIALIZED (SELECT id, updated FROM bullets WHERE {where})
            SELECT (SELECT count(*) FROM matches),
                ARRAY(SELECT id FROM matches ORDER BY {_ORDERS[order]} LIMIT ? OFFSET ?)""",
            *values,
            limit,
            offset,
        )[0]
        found = bullets.by_id(store, ids) if ids else {}
    return Page(total, [found[id] for id in ids])
