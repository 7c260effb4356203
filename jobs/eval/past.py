"""A project's playbook as it grows during a replay. No session gets anything from its future."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from math import isqrt

from msgspec.structs import replace

from ...playbook.bullet import Bullet, Status
from ...playbook.evidence import Evidence
from ...playbook.recall import Index
from ...playbook.trace import Session
from ..curate.curator import lesson_bullet
from ..curate.status import earned_status

SIGHTINGS = 50
"""A bullet is derived from this many of its latest, or a common one would cost quadratic time."""


class Past:
    """What the sessions that have ended taught, and the errors that they met."""

    def __init__(self, sessions: Mapping[str, Session]) -> None:
        self._sessions = sessions
        self._running: list[tuple[float, int, str, Sequence[Evidence], set[str]]] = []
        self._turn = count()
        self._rows = defaultdict[str, deque[Evidence]](lambda: deque(maxlen=SIGHTINGS))
        self._origins = defaultdict[str, set[str]](set)
        self._taught = defaultdict[str, set[str]](set)
        """The lessons of each origin."""
        self._met = defaultdict[str, set[str]](set)
        """The origins that met each error."""
        self._ids: dict[str, str] = {}
        self._bullets: dict[str, Bullet | None] = {}
        self._index = Index(())
        self._amended: set[str] = set()

    def add(self, origin: str, ended: float, rows: Sequence[Evidence], errors: set[str]) -> None:
        """Take a session, which teaches nothing until it has ended."""
        heapq.heappush(self._running, (ended, next(self._turn), origin, rows, errors))

    def advance(self, now: float) -> None:
        """Learn from the sessions that have ended by now."""
        changed: set[str] = set()
        while self._running and self._running[0][0] <= now:
            _, _, origin, rows, errors = heapq.heappop(self._running)
            for error in errors:
                self._met[error].add(origin)
            for row in rows:
                self._ids.setdefault(row.lesson, f"st-{len(self._ids) + 1:05}")
                self._rows[row.lesson].append(row)
                self._origins[row.lesson].add(origin)
                self._taught[origin].add(row.lesson)
                changed.add(row.lesson)
        self._bullets |= {lesson: self._derive(lesson) for lesson in changed}
        self._amended |= changed
        if len(self._amended) > 16 + isqrt(len(self._bullets)):
            self._index, self._amended = Index(self.bullets()), set()

    def index(self, origin: str) -> Index:
        """The playbook, less what was learned from an origin's other trials and forks."""
        fresh = {lesson: self._bullets[lesson] for lesson in self._amended}
        fresh |= {lesson: self._derive(lesson, origin) for lesson in self._taught[origin]}
        stale = {self._ids[lesson] for lesson in fresh}
        return self._index.amended(filter(None, fresh.values()), {}, stale)

    def met(self, errors: Iterable[str], origin: str) -> bool:
        """Whether an independent session has met one of some errors."""
        return any(other != origin for error in errors for other in self._met.get(error, ()))

    def bullets(self) -> Iterator[Bullet]:
        """The bullets of every status."""
        return filter(None, self._bullets.values())

    def rejected(self) -> Iterator[tuple[str, str]]:
        """For each lesson that is not active, the reason and the wording."""
        for lesson, bullet in self._bullets.items():
            rows = list(self._rows[lesson])
            if bullet is None:
                yield _why_no_bullet(rows, self._sessions), rows[-1].content
            elif bullet.status is Status.CANDIDATE and len(self._origins[lesson]) == 1:
                alone = len({row.session for row in rows}) == 1
                where = "one session" if alone else "forks, subagents or trials of one task"
                yield f"It was seen only in {where}.", bullet.content
            elif bullet.status is not Status.ACTIVE:
                yield bullet.reason, bullet.content

    def _derive(self, lesson: str, without: str | None = None) -> Bullet | None:
        rows = [row for row in self._rows[lesson] if self._sessions[row.session].origin != without]
        bullet = lesson_bullet(rows, self._sessions)
        support = len(self._origins[lesson]) - (without is not None)
        return bullet and replace(bullet, id=self._ids[lesson], support=support)


def _why_no_bullet(rows: Sequence[Evidence], sessions: Mapping[str, Session]) -> str:
    status, reason = earned_status(rows, sessions)
    if status is Status.RETIRED:
        return reason
    if all("doubtful" in dict(row.facts) for row in rows):
        return "It is too doubtful to offer after one sighting."
    return "Another lesson from the same steps says it better."
