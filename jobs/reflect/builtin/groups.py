"""The failed calls of a project that have one cause, and what kind of failure that is."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from os.path import commonprefix
from statistics import mean, mode

from ....playbook.evidence import Evidence
from ....playbook.trace import origin
from . import commands
from .causes import DENIED, NO_PROGRAM, TOO_LONG, names
from .history import Case, History, as_case

HABIT = 3
"""Sessions that make an error worth telling although nothing is known to cure it."""
STATED_RULE = 10
"""Words in an error that explains itself. Shorter ones that an edit cures are ordinary bugs."""

ABSENT = re.compile(
    r"(?i)no such file|not exist|not available|(?<=\w )(?<!command )not found(?:$|: )|cannot access"
)
UNKNOWN = re.compile(
    r"(?i)unknown|unrecogni|unexpected|unsupported|no such op|(?:illegal|invalid|bad) (?:op|fl|arg)"
    r"|not (?:expected|supported|defined)|descon|unbekannt|inconnu|неизвест|未知"
)
_TRANSIENT = re.compile(  # outages, and states of the moment
    r"(?i)timed? ?out(?!: command)|rate.?limit|too many requests|quota|try again|retry later"
    r"|temporar|overloaded|unavailable|unreachable|internal server|\b50[0234]\b|connection reset"
    r"|resolve host|network|h[au]ng up|\block\b|expired|no space|conflict|already|overwritten"
    r"|(?:failed to|not) (?:push|apply)|nothing to commit|no (?:changes|results)|remote repository"
    r"|unable to access"
)


class Group:
    """The failed calls that have one cause."""

    def __init__(self, rows: Sequence[Evidence], history: History) -> None:
        self.rows, self.history, self.cases = rows, history, [as_case(row) for row in rows]
        self.sessions = history.count(rows)
        self.error = mode(sorted((case.failure.error for case in self.cases), key=len))
        self.of_tool, self.denied = self.cases[0].failure.tool, bool(DENIED.search(self.error))
        self.rank = mean(case.failure.rank for case in self.cases)
        """0 if it is the likeliest cause of each of its calls."""

        origins = [(origin(case.row.session, history.sessions), case) for case in self.cases]
        hits = Counter(name for _, name in {(each, case.name) for each, case in origins})
        ranked = sorted(hits, key=lambda name: (-hits[name], len(name), name))
        self.names = [name for name in ranked if hits[name] > 1] or ranked[:2]
        """The commands that fail so, the commonest first."""

        echoes = {(each, value) for each, case in origins for value in case.failure.echoed}
        seen = Counter(value for _, value in echoes)
        self.constant = sorted(value for value in seen if seen[value] > max(1, self.sessions / 2))
        """The echoed values that most sessions share. They are part of the cause."""

        flags = (commands.flags(commands.one(case.attempt.command)) for case in self.cases)
        shared = set[str].intersection(*flags)
        self.suspect = min((flag for flag in shared if mentions(self.error, flag)), default="")
        """A flag that the error mentions, and that every failing call has."""
        self.flag = self.suspect if UNKNOWN.search(self.error) else ""
        """That flag, if the error says that it is not known."""

        edited = self.count(lambda case: case.attempt.edited)
        retried = self.count(lambda case: case.attempt.retry)
        self.work_in_progress = 3 * edited >= self.sessions and edited > retried

        # An outage that comes in many sessions, and mostly outlasts them, is the way things are.
        lasting = self.sessions - retried > max(HABIT, self.sessions / 2)
        outage = bool(_TRANSIENT.search(self.error)) and not lasting
        self.transient = outage or (2 * self.count(_reran) > self.sessions and not self.of_tool)

    def count(self, test: Callable[[Case], object]) -> int:
        """The independent sessions with a case that passes a test."""
        return self.history.count(case.row for case in self.cases if test(case))

    def mostly(self, test: Callable[[Case], object]) -> bool:
        """Whether more than half of the cases pass a test."""
        return 2 * sum(bool(test(case)) for case in self.cases) > len(self.cases)

    @property
    def failing(self) -> list[str]:
        """What to call the failing commands: what their names share, or else a few of them."""
        shared = commonprefix([case.name.split() for case in self.cases])  # noqa: RUF071
        call = mode(case.attempt.command for case in self.cases)
        if re.fullmatch(r"\S+ [a-z_=]+", call) and self.mostly(lambda c: c.attempt.command == call):
            shared = call.split()
        telling = len(shared) > (not self.flag) and not re.fullmatch("run|exec|-.*", shared[-1])
        return [" ".join(shared)] if telling else self.names[:3]

    @property
    def worth_telling(self) -> bool:
        """Whether the error is a lesson even with no cure."""
        secondary = self.rank > 0.5 or " errors " in self.error
        if self.sessions < 2 or self.transient or secondary:
            return False
        if ABSENT.search(self.error):
            return bool(self.constant) and not self.work_in_progress
        if self.denied:  # a hook's one message may stand for many rules
            return self.count(lambda case: case.name == self.names[0]) > 1
        if self.of_tool or self.flag or self.error == TOO_LONG:
            return True
        if self.work_in_progress:
            stated = self.sessions >= HABIT and len(self.error.split()) >= STATED_RULE
            return stated and not commands.purpose(self.names[0])  # a check is meant to find faults
        # Two sessions are enough if a subcommand, or a missing program, gave both the same line.
        same = self.count(lambda case: case.failure.error == self.error and not case.row.outside)
        exact = same > 1 and len(self.error.split()) > 4 and not self.cases[0].failure.tests_ran
        specific = " " in self.names[0] and (exact or bool(self.constant))
        return self.sessions >= HABIT or specific or self.error.endswith(NO_PROGRAM)


def mentions(error: str, flag: str) -> bool:
    """Whether an error names a flag, with or without its dashes."""
    return names(error, flag) or (len(flag) > 3 and names(error, flag.lstrip("-")))


def _reran(case: Case) -> bool:
    """Whether the very same call then worked, with nothing done in between."""
    a = case.attempt
    return (a.retry, a.retry_folder, a.steps) == (a.command, a.folder, ())
