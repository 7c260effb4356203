"""One recurring error across a project's sessions: whether it is a lesson, and what cures it."""

from os.path import commonprefix
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ....playbook.evidence import Attempt, Evidence, Failure
from ..shell import Command
from . import commands
from .causes import TOO_LONG, rejects
from .cures import ABSENT, Cure, cures, shown
from .history import History

HABIT = 3
"""Sessions that make an error worth telling although nothing is known to cure it."""
STATED_RULE = 10
"""Words in an error that explains itself. Shorter ones that an edit cures are ordinary bugs."""

_TRANSIENT = re.compile(
    r"(?i)timed? ?out(?!: command)|rate.?limit|too many requests|quota|try again|retry later|temporar|overloaded"
    r"|unavailable|unreachable|internal server|\b50[0234]\b|connection reset|resolve host|network"
    r"|h[au]ng up|\block\b|expired|no space|conflict|already|would be overwritten|failed to push"
    r"|nothing to commit|no changes|no results"
)
"""Outages, and states of the moment."""
_DENIED = re.compile(
    r"(?i)\b(?:hook|policy|sandbox)\b.*\b(?:denied|blocked|error)|^blocked\b|by policy"
)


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
        # A failure is stored again once its cure is seen. The longer row stands.
        calls = {(r.session, r.events[0]): r for r in sorted(rows, key=lambda r: len(r.events))}
        found = [(r, r.detail) for _, r in sorted(calls.items()) if isinstance(r.detail, Failure)]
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
        text, _ = min(Counter(c.attempt.command for c in self.cases).items(), key=_commonest)
        same = self.count(case for case in self.cases if case.attempt.command == text)
        if 2 * same > self.sessions > 2 and len(text.split()) == 2 and "…" not in text:
            return [shown(commands.one(text), self.error)]
        shared = commonprefix([case.name.split() for case in self.cases])  # noqa: RUF071
        return [" ".join(shared)] if len(shared) > (not self.flag) else self.names[:3]

    @cached_property
    def error(self) -> str:
        """The commonest form of the error."""
        return min(Counter(c.failure.error for c in self.cases).items(), key=_commonest)[0]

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
        return bool(_DENIED.search(self.error))

    @cached_property
    def cure(self) -> tuple[Cure, list[Case]] | None:
        """The difference that most sessions agree on and the project's history bears out."""
        found = defaultdict[tuple[str, ...], list[tuple[Cure, Case]]](list)
        for case in self.cases if not self.denied else ():
            for cure in cures(case.failure, case.attempt):
                found[cure.family].append((cure, case))
        ranked: list[tuple[object, Cure, list[Case]]] = []
        for pairs in found.values():
            cases = [case for _, case in pairs]
            cure = _agreed([cure for cure, _ in pairs])
            if self._holds(cure, cases):
                rank = -self.count(cases), not cure.explained, cure.kind == "step", len(cure.new)
                ranked.append((rank, cure, cases))
        if not ranked:
            return self._contrast()
        _, best, cases = min(ranked, key=lambda each: each[:2])
        # Steps that always come together are one cure.
        steps = [
            cure.new for _, cure, own in ranked if cure.kind == best.kind == "step" and own == cases
        ]
        return replace(best, new=" && ".join(steps[:3])) if len(steps) > 1 else best, cases

    def _contrast(self) -> tuple[Cure, list[Case]] | None:
        """What sets the failing calls apart from the command's working ones, in any session."""
        name = self.names[0]
        cases = [case for case in self.cases if case.name == name]
        worked = [(r, u) for r, u in self.history.uses.get(name, ()) if u.worked and not r.outside]
        working = self.count_rows(row for row, _ in worked)
        if (
            min(self.count(cases), working) < 2
            or self.denied
            or self.transient
            or self.work_in_progress
        ):
            return None
        found: defaultdict[Cure, list[Evidence]] = defaultdict(list)
        latest = [*{case.row.session: case for case in cases}.values()][-5:]
        for row, usage in worked[-50:]:
            retry = {"retry": usage.command, "retry_folder": usage.folder, "steps": ()}
            each = [{*cures(c.failure, replace(c.attempt, **retry))} for c in latest]
            for cure in {replace(c, explained=False) for c in each[0].intersection(*each)}:
                found[cure].append(row)
        every = self.count_rows(row for row, _ in worked[-50:])
        cure = min((c for c, rows in found.items() if self.count_rows(rows) == every), default=None)
        return (cure, cases) if cure and self._holds(cure, cases) else None

    def _holds(self, cure: Cure, cases: Sequence[Case]) -> bool:
        history, agreeing = self.history, self.count(cases)
        if all(history.sessions[case.row.session].failed for case in cases):
            return False  # it cleared the error only in runs that then failed their task
        by_chance = self.transient and cure.kind not in ("quote", "cd", "use") and agreeing < HABIT
        if by_chance or (agreeing < 2 and not cure.explained):
            return False
        # A step may have come between by chance. Had it been needed, other sessions would show it.
        doubtful = self.sessions > 4 or any(case.attempt.edited for case in self.cases)
        if agreeing < 2 and doubtful and cure.kind in ("step", "use", "cd"):
            return False
        if cure.kind == "step" and cure.new in commands.FILE_TOOLS:
            return False  # each session aimed it at something else
        failing = [case.command for case in self.cases]
        if cure.kind in ("use", "step"):
            right = [
                commands.one(cure.new if cure.kind == "step" else c.attempt.retry) for c in cases
            ]
            fails_too = self.count(
                c for c in self.cases if any(commands.same_command(c.command, r) for r in right[:5])
            )
            fixer = commands.fixes_style(right[0])
            return (fixer or 3 * fails_too < agreeing) and any(
                history.recommendable(commands.name(r)) for r in right
            )
        if cure.kind in ("pass", "set"):
            added = set(
                commands.flags(
                    commands.one(f"{cure.new} x" if cure.kind == "set" else f"x {cure.new}")
                )
            )
            valued = " " in cure.new and not any(cure.new in command.text for command in failing)
            return valued or not any(added <= {*commands.flags(command)} for command in failing)
        return True

    def works_anyway(self, cure: Cure | None) -> list[Evidence]:
        """The rows in which the failing form of the command worked, with no cure."""
        name, flag = self.names[0], self.flag
        if cure and cure.kind == "drop" and cure.old in commands.flags(self.cases[0].command):
            return self.history.worked(name, having=cure.old)
        if cure and cure.kind in ("pass", "set"):
            return self.history.worked(
                name, lacking=re.split(r"(?<=\w)[ ]|(?<=[A-Z\d]=)|=", cure.new)[0]
            )
        return self.history.worked(name, having=flag)

    def always(self, cure: Cure | None) -> bool:
        """Whether the failing form fails in most of the sessions that try it."""
        tool = self.cases[0].failure.tool
        known = self.names[0] in self.history.uses
        return known and not tool and 2 * self.count_rows(self.works_anyway(cure)) < self.sessions

    def count_rows(self, rows: Iterable[Evidence]) -> int:
        """The independent sessions behind some rows."""
        return self.history.count(rows)

    @property
    def alternative(self) -> str:
        """The project's commonest other command for the same purpose, if it works."""
        history, purpose = self.history, commands.purpose(self.names[0])
        counts = {
            name: history.count(row for row in history.worked(name) if not row.outside)
            for name in history.uses
            if purpose and commands.purpose(name) == purpose and history.recommendable(name)
            if all(case.name != name for case in self.cases)
        }
        return min(
            (item for item in counts.items() if item[1] > 1), key=_commonest, default=("", 0)
        )[0]

    def ended(self, cure: Cure | None) -> bool:
        """Whether a form that used to fail every time now works."""
        if cure and cure.kind in ("step", "cd", "quote", "value"):
            return False
        first, last = (pick(case.row.at for case in self.cases) for pick in (min, max))
        hit = {case.row.session for case in self.cases}
        worked = [row for row in self.works_anyway(cure) if row.at >= first]
        since = [row for row in worked if row.at > last and row.session not in hit]
        enough = self.count_rows(since) > self.sessions // 4
        return enough and len(since) == len(worked) and not self.constant

    @property
    def work_in_progress(self) -> bool:
        """Whether editing the code is what usually ends the error."""
        edited = self.count(case for case in self.cases if case.attempt.edited)
        return 3 * edited >= self.sessions and edited > self.count(
            c for c in self.cases if c.attempt.retry
        )

    @property
    def transient(self) -> bool:
        """Whether the error goes away by itself."""
        same = (
            c for c in self.cases if c.attempt.retry == c.attempt.command and not c.attempt.steps
        )
        by_itself = not self.cases[0].failure.tool and 2 * self.count(same) > self.sessions
        # An outage that comes in many sessions, and mostly outlasts them, is the way things are.
        stuck = self.sessions - self.count(case for case in self.cases if case.attempt.retry)
        lasting = stuck > max(HABIT, self.sessions / 2)
        return by_itself or (bool(_TRANSIENT.search(self.error)) and not lasting)

    @property
    def worth_telling(self) -> bool:
        """Whether the error is a lesson with no cure: a rule, or something that never works here."""
        if self.sessions < 2 or self.transient:
            return False
        if 2 * sum(case.failure.rank > 0 for case in self.cases) > len(self.cases):
            return False  # it only follows from another line
        if ABSENT.search(self.error):
            return bool(self.constant) and not self.work_in_progress
        if self.cases[0].failure.tool or self.denied or self.flag or self.error == TOO_LONG:
            return True
        if self.work_in_progress:
            stated = self.sessions >= HABIT and len(self.error.split()) >= STATED_RULE
            return stated and not commands.purpose(self.names[0])  # a check is meant to find faults
        alone = [c for c in self.cases if c.name == self.names[0] and len(c.failure.attempts) == 1]
        same_way = (
            self.count(alone) > 1
            and " " in self.names[0]
            and not commands.reads(commands.one(self.names[0]))
        )
        specific = (
            same_way
            and len(self.error.split()) >= 5
            and self.count(c for c in self.cases if c.failure.error == self.error) > 1
        )
        missing = self.error.endswith("command not found")
        return self.sessions >= HABIT or bool(self.constant) or specific or missing


def _agreed(same: Sequence[Cure]) -> Cure:
    """One cure from several sessions' forms of it. What varies between them is left out."""
    cure = min(Counter(replace(each, explained=False) for each in same).items(), key=_commonest)[0]
    if 2 * sum(each.new == cure.new for each in same) <= len(same):
        if cure.kind == "step":
            folders = Counter(m[0] for each in same if (m := re.match(r".*[^/ ]/(?=\S)", each.new)))
            shared = [f"{folder}<name>" for folder, count in sorted(folders.items()) if count > 1]
            cure = replace(cure, new=(*shared, commands.name(commands.one(cure.new)))[0])
        elif cure.kind == "pass":
            cure = replace(cure, new=re.sub(r"(?<=[ =])[^-\s]\S*", "<value>", cure.new))
    return replace(cure, explained=any(each.explained for each in same))


def _commonest(item: tuple[object, int]) -> tuple[int, int, str]:
    return -item[1], len(str(item[0])), str(item[0])
