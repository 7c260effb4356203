"""Reading the journal."""

from itertools import groupby

from ..playbook.bullet import Bullet
from ..playbook.delta import Delta
from .database import Store
from .journal import Change, decode


def changes(
    store: Store, *, items: list[str] | None = None, number: int | None = None, limit: int = 1000
) -> list[Change]:
    """Changes, newest first. Given items, each change shows only their deltas."""
    rows = store.rows(
        """WITH chosen AS (
            FROM journal WHERE ($1::VARCHAR[] IS NULL OR item IN (FROM unnest($1::VARCHAR[])))
                AND ($2::BIGINT IS NULL OR change = $2)
        )
        SELECT change, "at", actor, undoes, action, reason, item, before, after FROM chosen
        WHERE change IN (SELECT DISTINCT change FROM chosen ORDER BY change DESC LIMIT $3)
        ORDER BY change DESC, step""",
        items,
        number,
        limit,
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
        )
        for (number, at, actor, undoes), group in groupby(rows, lambda row: row[:4])
    ]


def last_standing(store: Store) -> int:
    """The latest change that is neither an undo nor undone, or 0."""
    undone: set[int] = set()
    for number, undoes in store.rows("SELECT DISTINCT change, undoes FROM journal ORDER BY 1 DESC"):
        if number in undone:
            continue
        if not undoes:
            return number
        undone.add(undoes)
    return 0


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
