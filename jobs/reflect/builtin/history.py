"""How each command has fared across a project's sessions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ....playbook.evidence import Evidence, Failure, Usage
from ....playbook.trace import Session, origin
from . import commands
from .causes import names


class History:
    """Counts are of independent sessions: forks, subagents and trials of one task count once."""

    def __init__(self, rows: Iterable[Evidence], sessions: Mapping[str, Session]) -> None:
        self.sessions = sessions
        self.ran = defaultdict[str, list[Evidence]](list)
        """By the command's name."""
        self.worked = defaultdict[str, list[Evidence]](list)
        self._rejected = defaultdict[str, float](float)
        """When an error last named the command itself."""
        for row in rows:
            if isinstance(row.detail, Usage):
                self.ran[name := commands.name(commands.one(row.quote))].append(row)
                self.worked[name] += [row] if row.detail.worked else []
            elif isinstance(failure := row.detail, Failure) and row.kind == "failure":
                for attempt in failure.attempts:
                    name = commands.name(commands.one(attempt.command))
                    if not attempt.edited and names(failure.error, name.split()[-1]):
                        self._rejected[name] = max(self._rejected[name], row.at)

    def origin(self, row: Evidence) -> str:
        """The independent session that a row belongs to."""
        return origin(row.session, self.sessions)

    def count(self, rows: Iterable[Evidence]) -> int:
        """The independent sessions behind some rows."""
        return len(set(map(self.origin, rows)))

    def recommendable(self, name: str) -> bool:
        """Whether a command works in half of its sessions, and has since it was last rejected."""
        alive = self._rejected[name] <= max((row.at for row in self.worked[name]), default=0)
        return alive and 2 * self.count(self.worked[name]) >= self.count(self.ran[name])
