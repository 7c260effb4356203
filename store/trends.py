"""How failures and the playbook's size have moved, day by day. Days are in UTC."""

from collections.abc import Sequence

from msgspec import Struct

from ..playbook.evidence import FailedCall
from .database import Store
from .sessions import identity

_DAY = 'floor("at" / 86400)::INT'


class Failures(Struct, frozen=True):
    """The tool calls of a project's sessions that started on one day."""

    project: str
    day: int | None
    """Days since 1970. None for logs without times."""
    calls: int
    repeated: int
    """Failed calls whose error line an earlier, independent session of the project had met."""


class Size(Struct, frozen=True):
    """The playbook at the end of a day on which it changed."""

    day: int
    bullets: int
    compacted: int
    """The active bullets that refining took out that day, unless that was undone."""


def add_failures(store: Store, failures: Sequence[FailedCall]) -> None:
    """Record failed calls. Only a hash of each error is kept."""
    rows = [(f.session, f.event, identity(f.error) if f.error else 0, f.at) for f in failures]
    store.append("failures", rows, "session event error at")


def failures(store: Store, project: str | None) -> list[Failures]:
    """The days with a tool call, of one project or of each, oldest first."""
    # A session that is reflected on afresh has its rows twice. A log without times gets its
    # file's time for every event, so its session starts and ends at the same instant.
    return store.load(
        Failures,
        """WITH read AS (
            FROM sessions WHERE reflected > 0 AND calls > 0 AND coalesce(project = ?, true)
        ), failed AS (
            SELECT id, origin, first(origin)
                OVER (PARTITION BY project, error ORDER BY "at", origin) AS earliest
            FROM (SELECT DISTINCT session, event, error, "at" FROM failures WHERE error != 0)
            JOIN read ON session = id
        ), again AS (
            SELECT id, count(*) AS repeated FROM failed WHERE origin != earliest GROUP BY id
        )
        SELECT project, if(ended > started, floor(started / 86400)::INT, NULL) AS day,
            sum(calls)::BIGINT AS calls, coalesce(sum(repeated), 0)::BIGINT AS repeated
        FROM read LEFT JOIN again USING (id) GROUP BY 1, 2 ORDER BY 2, 1""",
        project,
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
