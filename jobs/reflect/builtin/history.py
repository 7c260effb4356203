"""How each command has fared across a project's sessions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ....playbook.evidence import Evidence, Failure, Usage
from ....playbook.trace import Session, origin
from . import commands
from .causes import mentions


class History:
    """Counts are of independent sessions: forks, subagents and trials of one task count once."""

    def __init__(self, rows: Iterable[Evidence], sessions: Mapping[str, Session]) -> None:
        self.sessions = sessions
        self.uses = defaultdict[str, list[tuple[Evidence, Usage]]](list)
        """By the command's name."""
        self._rejected = defaultdict[str, float](float)
        for row in rows:
            if isinstance(row.detail, Usage):
                self.uses[commands.name(commands.one(row.detail.command))].append((row, row.detail))
            elif isinstance(failure := row.detail, Failure) and row.kind == "failure":
                for attempt in failure.attempts:
                    name = commands.name(commands.one(attempt.command))
                    if not attempt.edited and mentions(failure.error, name.split()[-1]):
                        self._rejected[name] = max(self._rejected[name], row.at)

    def count(self, rows: Iterable[Evidence]) -> int:
        """The independent sessions behind some rows."""
        return len({origin(row.session, self.sessions) for row in rows})

    def worked(self, name: str, *, having: str = "", lacking: str = "") -> list[Evidence]:
        """The rows in which a command worked: at all, or only with or without some flag."""
        return [
            row
            for row, usage in self.uses.get(name, ())
            if usage.worked
            for flags in [commands.flags(commands.one(usage.command))]
            if (not having or having in flags) and lacking not in flags
        ]

    def purposes(self, name: str) -> set[str]:
        """What a command is for, by its name and by whether it was seen to run tests."""
        tests = ["test" for _, usage in self.uses[name] if usage.tests_ran]
        return {commands.purpose(name), *tests} if commands.purpose(name) else set()

    def usually_fails(self, name: str) -> bool:
        """Whether most of the sessions that ran a command never got it to work."""
        return 2 * self.count(self.worked(name)) < self.count(r for r, _ in self.uses.get(name, ()))

    def is_dead(self, name: str) -> bool:
        """Whether an error has named the command itself, and it has not worked since."""
        rejected = self._rejected.get(name, 0.0)
        return bool(rejected) and all(row.at < rejected for row in self.worked(name))

    def recommendable(self, name: str) -> bool:
        """Whether an agent may be told to run a command."""
        return not (self.usually_fails(name) or self.is_dead(name))
