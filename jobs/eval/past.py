"""A project's playbook as it grows during a replay. No session gets anything from its future."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from msgspec.structs import replace

from ...playbook.bullet import Bullet
from ...playbook.evidence import LATEST_ROWS, Evidence
from ...playbook.recall import Index
from ...playbook.trace import Session
from ..curate.derive import derive

GROWTH = 0.02
"""The playbook is derived again once the past has grown by this share, to keep time linear."""


class Past:
    """What the sessions that have ended taught, and the errors that they met."""

    def __init__(self, sessions: Mapping[str, Session]) -> None:
        self._sessions = sessions
        self._running: list[tuple[float, int, str, Sequence[Evidence], set[str]]] = []
        self._order = count()
        self._rows = defaultdict[str, deque[Evidence]](lambda: deque(maxlen=LATEST_ROWS))
        self._met = defaultdict[str, set[str]](set)
        """The origins that met each error."""
        self._ended = self._derived_at = 0
        self._ids: dict[str, str] = {}
        self._origins: dict[str, set[str]] = {}
        """The origins behind each bullet."""
        self._index = Index(())
        self.bullets: list[Bullet] = []

    def add(self, origin: str, ended: float, rows: Sequence[Evidence], errors: set[str]) -> None:
        """Take a session, which teaches nothing until it has ended."""
        heapq.heappush(self._running, (ended, next(self._order), origin, rows, errors))

    def advance(self, now: float) -> None:
        """Learn from the sessions that have ended by now."""
        while self._running and self._running[0][0] <= now:
            _, _, origin, rows, errors = heapq.heappop(self._running)
            self._ended += 1
            for error in errors:
                self._met[error].add(origin)
            for row in rows:
                self._rows[row.lesson].append(row)
        if self._ended > self._derived_at * (1 + GROWTH) or now == float("inf"):
            self._derived_at = self._ended
            self.bullets = self._derive([row for rows in self._rows.values() for row in rows])
            self._origins = {bullet.id: self._behind(bullet) for bullet in self.bullets}
            self._index = Index(self.bullets)

    def index(self, origin: str) -> Index:
        """The playbook, less what was learned from an origin's other trials and forks."""
        own = [bullet for bullet in self.bullets if origin in self._origins[bullet.id]]
        if not own:
            return self._index
        keys = {key for bullet in own for key in bullet.lessons}
        rows = [
            row
            for key, rows in self._rows.items()
            if key in keys or rows[0].kind == "usage"
            for row in rows
            if self._sessions[row.session].origin != origin
        ]
        fresh = [bullet for bullet in self._derive(rows) if bullet.lesson in keys]
        return self._index.amended(fresh, {}, {bullet.id for bullet in own})

    def met(self, errors: Iterable[str], origin: str) -> bool:
        """Whether an independent session has met one of some errors."""
        return any(other != origin for error in errors for other in self._met.get(error, ()))

    def _derive(self, rows: Sequence[Evidence]) -> list[Bullet]:
        return [
            replace(
                bullet,
                id=self._ids.setdefault(bullet.lesson, f"st-{len(self._ids) + 1:05}"),
                support=len(self._behind(bullet)),
            )
            for bullet in derive(rows, self._sessions)
        ]

    def _behind(self, bullet: Bullet) -> set[str]:
        rows = (row for key in bullet.lessons for row in self._rows.get(key, ()))
        return {self._sessions[row.session].origin for row in rows}
