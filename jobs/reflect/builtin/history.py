"""How each shell command has fared across a project's sessions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ....playbook.evidence import Attempt, Evidence, Failure
from ....playbook.trace import Session, origin
from . import commands
from .causes import names


class Case(NamedTuple):
    """One failed call, and the name of the command in it that is held to blame."""

    row: Evidence
    failure: Failure
    attempt: Attempt
    name: str


def as_case(row: Evidence) -> Case:
    """The failed call in a row of the kind "failure"."""
    assert isinstance(row.detail, Failure)
    attempt = row.detail.attempts[0]
    return Case(row, row.detail, attempt, commands.name(commands.one(attempt.command)))


class History:
    """Counts are of independent sessions: forks, subagents and trials of one task count once."""

    def __init__(self, rows: Iterable[Evidence], sessions: Mapping[str, Session]) -> None:
        self.sessions = sessions
        self.worked = defaultdict[str, list[Evidence]](list)
        """By the command's name."""
        self._failed = defaultdict[str, list[Case]](list)
        """Likewise. A failure that an edit mended is not the command's fault, and is left out."""
        self._verdicts: dict[str, bool] = {}
        for row in rows:
            if row.kind == "usage":
                self.worked[commands.name(commands.one(row.quote))].append(row)
            elif row.kind == "failure":
                case = as_case(row)
                if not (case.failure.tool or case.attempt.edited):
                    self._failed[case.name].append(case)

    def count(self, rows: Iterable[Evidence]) -> int:
        """The independent sessions behind some rows."""
        return len({origin(row.session, self.sessions) for row in rows})

    def failures(self, name: str) -> list[Evidence]:
        """A command's failures, but none from before the oldest success that is still kept."""
        first = min((row.at for row in self.worked[name]), default=0)
        return [case.row for case in self._failed[name] if case.row.at >= first]

    def recommendable(self, name: str) -> bool:
        """Whether a command works in half of its sessions, and has since an error last named it."""
        if name not in self._verdicts:
            worked = self.worked[name]
            last = max((row.at for row in worked), default=0)
            errors = (case.failure.error for case in self._failed[name] if case.row.at > last)
            rejected = any(names(error, name.split()[-1]) for error in errors)
            usual = 2 * self.count(worked) >= self.count(worked + self.failures(name))
            self._verdicts[name] = usual and not rejected
        return self._verdicts[name]
