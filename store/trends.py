"""How failures and the playbook's size have moved, day by day. Days are in UTC."""

from collections.abc import Sequence

from msgspec import Struct

from ..playbook.evidence import Failed
from .database import Store
from .sessions import identity

_DAY = 'floor("at" / 86400)::INT'


class Failures(Struct, frozen=True):
    """One day's failed calls."""

    day: int
    """Days since 1970."""
    failed: int
    repeated: int
    """Those whose error line an earlier, independent session of the project had met."""


class Size(Struct, frozen=True):
    """The playbook at the end of a day on which it changed."""

    day: int
    bullets: int
    compacted: int
    """The active bullets that refining took out that day, unless that was undone."""


def add_failures(store: Store, failures: Sequence[Failed]) -> None:
    """Record failed calls. Only a hash of each error is kept."""
    rows = [(f.session, f.event, identity(f.error) if f.error else 0, f.at) for f in failures]
    store.append("failures", rows, "session event error at")


def failures(store: Store) -> list[Failures]:
    """The days with a failed call, oldest first."""
    # A session that is reflected on afresh has its rows twice.
    return store.load(
        Failures,
        f"""WITH calls AS (
            SELECT project, origin, error, "at"
            FROM (SELECT DISTINCT session, event, error, "at" FROM failures)
            JOIN sessions ON session = id WHERE "at" > 0
        ), firsts AS (
            SELECT project, error, arg_min(origin, "at") AS first FROM calls
            WHERE error != 0 GROUP BY ALL
        )
        SELECT {_DAY} AS day, count(*) AS failed, count(*) FILTER (origin != first) AS repeated
        FROM calls LEFT JOIN firsts USING (project, error) GROUP BY day ORDER BY day""",
    )


def sizes(store: Store, refiners: Sequence[str]) -> list[Size]:
    """The number of active bullets over time, with what some actors' changes took out."""
    return store.load(
        Size,
        f"""SELECT {_DAY} AS day, (sum(sum(growth)) OVER (ORDER BY day))::BIGINT AS bullets,
            count(*) FILTER (
                growth < 0 AND list_contains(?, actor)
                    AND change NOT IN (SELECT DISTINCT undoes FROM journal)
            ) AS compacted
        FROM journal WHERE growth != 0 GROUP BY day ORDER BY day""",
        list(refiners),
    )
