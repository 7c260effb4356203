"""How each shell command has fared across a project's sessions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ....playbook.evidence import Evidence, Failure
from ....playbook.trace import Session, origin
from . import commands
from .causes import names


class History:
    """Counts are of independent sessions: forks, subagents and trials of one task count once."""

    def __init__(self, rows: Iterable[Evidence], sessions: Mapping[str, Session]) -> None:
        self.sessions = sessions
        self.worked = defaultdict[str, list[Evidence]](list)
        """By the command's name, oldest first."""
        self.failed = defaultdict[str, list[tuple[Evidence, str]]](list)
        """Likewise, with the error. Failures that an edit mended are not the command's fault."""
        for row in rows:
            if row.kind == "usage":
                self.worked[commands.name(commands.one(row.quote))].append(row)
            elif row.kind == "failure" and isinstance(failure := row.detail, Failure):
                name = commands.name(commands.one(failure.attempts[0].command))
                if not (failure.tool or failure.attempts[0].edited):
                    self.failed[name].append((row, failure.error))

    def origin(self, row: Evidence) -> str:
        """The independent session that a row belongs to."""
        return origin(row.session, self.sessions)

    def count(self, rows: Iterable[Evidence]) -> int:
        """The independent sessions behind some rows."""
        return len(set(map(self.origin, rows)))

    def recommendable(self, name: str) -> bool:
        """Whether a command works in half of its sessions, and has since an error last named it."""
        worked, failed = self.worked[name], self.failed[name]
        since = (error for row, error in failed if not worked or row.at > worked[-1].at)
        if any(names(error, name.split()[-1]) for error in since):
            return False
        return 2 * self.count(worked) >= self.count([*worked, *(row for row, _ in failed)])
