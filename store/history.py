"""Reading the journal."""

from collections.abc import Iterable
from itertools import groupby

from ..playbook.bullet import Bullet
from ..playbook.delta import Delta
from .database import Store
from .items import decode
from .journal import Change


def changes(
    store: Store,
    *,
    items: list[str] | None = None,
    number: int | None = None,
    limit: int = 1000,
    most: int | None = None,
) -> list[Change]:
    """Changes, newest first. Given items, each change shows only their deltas.

    `most` leaves out all but the first deltas of each, since an import may have 100,000.
    """
    rows = store.rows(
        """WITH chosen AS NOT MATERIALIZED (
            FROM journal WHERE ($1::VARCHAR[] IS NULL OR item IN (FROM unnest($1::VARCHAR[])))
                AND ($2::BIGINT IS NULL OR change = $2)
        ), latest AS (
            SELECT change, min(step) AS first, count(*) AS size FROM chosen
            GROUP BY change ORDER BY change DESC LIMIT $3
        )
        SELECT change, "at", actor, undoes, size, action, reason, item, before, after
        FROM chosen JOIN latest USING (change) WHERE $4::BIGINT IS NULL OR step < first + $4
        ORDER BY change DESC, step""",
        items,
        number,
        limit,
        most,
    )
    return [
        Change(
            number,
            at,
            actor,
            tuple(
                Delta(action, decode(item, before), decode(item, after), reason)
                for *_, action, reason, item, before, after in group
            ),
            undoes,
            size,
        )
        for (number, at, actor, undoes, size), group in groupby(rows, lambda row: row[:5])
    ]


def last_undoable(store: Store, actors: Iterable[str]) -> int:
    """The latest refiling or change by some actors that is neither an undo nor undone, or 0."""
    query = """SELECT DISTINCT change, undoes FROM journal
        WHERE actor IN (FROM unnest(?))
        UNION SELECT change, undoes FROM moves WHERE kind != 'project' ORDER BY 1 DESC"""
    undone: set[int] = set()
    for number, undoes in store.rows(query, list(actors)):
        if number in undone:
            continue
        if not undoes:
            return number
        undone.add(undoes)
    return 0


def undone_lessons(store: Store) -> set[str]:
    """The lessons of the bullets whose latest change was an undo."""
    query = """SELECT coalesce(after, before) ->> 'lesson' FROM journal
        WHERE item IN (SELECT item FROM journal WHERE undoes > 0)
        QUALIFY row_number() OVER (PARTITION BY item ORDER BY change DESC, step DESC) = 1
            AND undoes > 0"""
    return set(store.column(query))


def reversal(change: Change) -> list[Delta]:
    """The deltas that take a change back."""
    reason = f"Undoes change {change.number}."
    return [Delta("undo", each.after, each.before, reason) for each in reversed(change.deltas)]


def as_of(store: Store, moment: float) -> list[Bullet]:
    """Every bullet as it was at a moment, without its counters."""
    rows = store.rows(
        """SELECT item, after FROM journal WHERE "at" <= ?
        QUALIFY row_number() OVER (PARTITION BY item ORDER BY change DESC, step DESC) = 1
        ORDER BY length(item), item""",
        moment,
    )
    return [item for row in rows if isinstance(item := decode(*row), Bullet)]
