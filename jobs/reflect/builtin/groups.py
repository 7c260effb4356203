"""The failed calls of a project that have one cause, and what kind of failure that is."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from os.path import commonprefix
from typing import TypeVar

from msgspec import Struct

from ....playbook.evidence import Attempt, Evidence, Failure
from ..shell import Command
from . import commands
from .causes import DENIED, TOO_LONG, rejects
from .cures import ABSENT, shown
from .history import History

T = TypeVar("T")

HABIT = 3
"""Sessions that make an error worth telling although nothing is known to cure it."""
STATED_RULE = 10
"""Words in an error that explains itself. Shorter ones that an edit cures are ordinary bugs."""

_TRANSIENT = re.compile(
    r"(?i)timed? ?out(?!: command)|rate.?limit|too many requests|quota|try again|retry later"
    r"|temporar|overloaded"
    r"|unavailable|unreachable|internal server|\b50[0234]\b|connection reset|resolve host|network"
    r"|h[au]ng up|\block\b|expired|no space|conflict|already|would be overwritten|failed to push"
    r"|nothing to commit|no changes|no results|remote repository|unable to access"
)
"""Outages, and states of the moment."""


class Case(Struct, frozen=True):
    """One failed call, and the command in it that is held to blame."""

    row: Evidence
    failure: Failure
    attempt: Attempt

    @property
    def command(self) -> Command:
        """The command."""
        return commands.one(self.attempt.command)

    @property
    def name(self) -> str:
        """The command's name."""
        return commands.name(self.command)


class Group:
    """The failed calls that have one cause."""

    def __init__(self, rows: Sequence[Evidence], history: History) -> None:
        self.history = history
        found = [(row, row.detail) for row in rows if isinstance(row.detail, Failure)]
        suspects = defaultdict[str, list[Evidence]](list)
        for row, failure in found:
            for attempt in failure.attempts:
                suspects[Case(row, failure, attempt).name].append(row)
        # In a chain of commands, blame the one that most often fails so, and least often works.
        blame = {
            name: (hits := history.count(own)) * hits / (hits + history.count(history.worked(name)))
            for name, own in suspects.items()
        }
        self.cases = [
            max(
                (Case(row, failure, a) for a in failure.attempts), key=lambda case: blame[case.name]
            )
            for row, failure in found
            if failure.attempts
        ]
        self.sessions = self.count(self.cases)

    def count(self, cases: Iterable[Case]) -> int:
        """The independent sessions behind some cases."""
        return self.history.count(case.row for case in cases)

    @cached_property
    def names(self) -> list[str]:
        """The commands that fail so, the commonest first."""
        by_name = defaultdict[str, list[Case]](list)
        for case in self.cases:
            by_name[case.name].append(case)
        counts = {name: self.count(cases) for name, cases in by_name.items()}
        ranked = sorted(counts, key=lambda name: (-counts[name], len(name), name))
        return [name for name in ranked if counts[name] > 1] or ranked[:2]

    @cached_property
    def failing(self) -> list[str]:
        """What to call the failing commands: the very one, what their names share, or a few."""
        text = commonest(Counter(case.attempt.command for case in self.cases))
        same = self.count(case for case in self.cases if case.attempt.command == text)
        if (
            2 * same > self.sessions > 2
            and len(text.split()) == 2
            and not (self.flag or "…" in text)
        ):
            return [shown(commands.one(text), self.error)]
        shared = commonprefix([case.name.split() for case in self.cases])  # noqa: RUF071
        telling = len(shared) > (not self.flag) and not re.fullmatch("run|exec|-.*", shared[-1])
        return [" ".join(shared)] if telling else self.names[:3]

    @cached_property
    def error(self) -> str:
        """The commonest form of the error."""
        return commonest(Counter(case.failure.error for case in self.cases))

    @cached_property
    def constant(self) -> list[str]:
        """The echoed values that most sessions share. They are part of the cause."""
        values = {value for case in self.cases for value in case.failure.echoed}
        shared = {v: self.count(c for c in self.cases if v in c.failure.echoed) for v in values}
        return sorted(v for v, count in shared.items() if count > max(1, self.sessions / 2))

    @cached_property
    def flag(self) -> str:
        """A flag that the error names, and that every failing call has."""
        first, *rest = (set(commands.flags(case.command)) for case in self.cases)
        common = first.intersection(*rest)
        return min((flag for flag in common if rejects(self.error, flag)), default="")

    @property
    def denied(self) -> bool:
        """Whether a hook or a policy stopped the call. No way around that is taught."""
        return bool(DENIED.search(self.error))

    @property
    def blames_argument(self) -> bool:
        """Whether the error repeats a value from the call, in most cases."""
        return 2 * sum(bool(case.failure.echoed) for case in self.cases) > len(self.cases)

    @property
    def of_tool(self) -> bool:
        """Whether these are calls of a tool other than the shell."""
        return self.cases[0].failure.tool

    @cached_property
    def work_in_progress(self) -> bool:
        """Whether an edit ends the error in a third of the sessions, more often than a retry."""
        edited = self.count(case for case in self.cases if case.attempt.edited)
        return 3 * edited >= self.sessions and edited > self._retried

    @cached_property
    def transient(self) -> bool:
        """Whether the error goes away by itself."""
        same = [
            c for c in self.cases if c.attempt.retry == c.attempt.command and not c.attempt.steps
        ]
        by_itself = not self.of_tool and 2 * self.count(same) > self.sessions
        # An outage that comes in many sessions, and mostly outlasts them, is the way things are.
        lasting = self.sessions - self._retried > max(HABIT, self.sessions / 2)
        return by_itself or (bool(_TRANSIENT.search(self.error)) and not lasting)

    @property
    def worth_telling(self) -> bool:
        """Whether the error is a lesson even with no cure."""
        follows_another = 2 * sum(case.failure.rank > 0 for case in self.cases) > len(self.cases)
        if self.sessions < 2 or self.transient or follows_another:
            return False
        if ABSENT.search(self.error):
            return bool(self.constant) and not self.work_in_progress
        if self.denied:  # a hook's one message may stand for many rules
            return self.count(case for case in self.cases if case.name == self.names[0]) > 1
        if re.search(r"\berrors\b", self.error):
            return False  # a summary of other lines
        if self.of_tool or self.flag or self.error == TOO_LONG:
            return True
        if self.work_in_progress:
            stated = self.sessions >= HABIT and len(self.error.split()) >= STATED_RULE
            return stated and not commands.purpose(self.names[0])  # a check is meant to find faults
        missing = self.error.endswith("command not found")
        constant = bool(self.constant) and " " in self.names[0]
        return self.sessions >= HABIT or constant or missing or self._same_twice

    @property
    def _retried(self) -> int:
        """The sessions that got past the error with no edit."""
        return self.count(case for case in self.cases if case.attempt.retry)

    @property
    def _same_twice(self) -> bool:
        """Whether two sessions got the very same sentence from a subcommand that is no test."""
        same = [case for case in self.cases if case.failure.error == self.error]
        same = [case for case in same if not case.row.outside]
        if self.count(same) < 2 or " " not in self.names[0] or len(self.error.split()) < 5:
            return False
        return not (commands.reads(same[0].command) or same[0].failure.tests_ran)


def commonest(counts: Mapping[T, int]) -> T:
    """The value with the highest count, and among equals the shortest."""
    return min(counts, key=lambda value: (-counts[value], len(str(value)), str(value)))
