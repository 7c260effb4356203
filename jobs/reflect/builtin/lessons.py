"""A project's evidence in, its lessons out, by counting what recurs across sessions.

Only the set of rows matters, so forgetting a session leaves the lessons that never saw it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from msgspec import Struct
from msgspec.structs import replace

from ....playbook.bullet import Section
from ....playbook.evidence import Evidence, Failure, lesson_key
from ....playbook.risk import risk
from ....playbook.signature import BLANK, mask
from ....playbook.trace import Session
from . import commands, format1, wording
from .causes import TOO_LONG
from .contrast import Finding, find_cure, find_hint, has_ended
from .cures import shown
from .groups import HABIT, Group
from .history import History
from .packages import Packages

CODING_AGENTS = ("claude", "codex", "copilot", "gemini", "opencode", "pi", "openclaw")
MOST_FOLDED = 6
_UNFINISHED = re.compile(
    r"(?i)typecheck|unused|never (?:used|read)|not (?:used|defined)|undefined|undeclared"
)
"""Lint findings that only say that the work is not done yet."""
_OF_A_FILE = re.compile(r"(?i)\b(?:file|lines|patch)\b")
"""A harness's complaints about one read or edit. Its own prompt already warns of those."""


class Lesson(Struct, frozen=True):
    """Advice, with the evidence for it."""

    keys: tuple[str, ...]
    """Its own key, and then those of the lessons that it takes in."""
    content: str
    rows: tuple[Evidence, ...]
    section: str = Section.PITFALLS
    commands: tuple[str, ...] = ()
    """What a call that follows it contains."""
    held: str = ""
    outside: bool = False
    """Its advice came from outside text."""
    confirmed: bool = True
    """False while only one session has shown its cure."""


def harness_key(project: str) -> str:
    """The key of the one lesson on a coding harness's own rules."""
    return lesson_key(project, "harness")


class Project:
    """One project's evidence.

    No lesson has a key that is `taken`, and no folded one tells of an error that is `answered`.
    """

    def __init__(
        self,
        name: str,
        rows: Sequence[Evidence],
        sessions: Mapping[str, Session],
        taken: Set[str] = frozenset(),
        answered: Set[str] = frozenset(),
    ) -> None:
        self.name, self.taken, self.answered = name, taken, answered
        self.history, self.packages = History(rows, sessions), Packages(rows, sessions)
        self.rows = defaultdict[str, defaultdict[str, list[Evidence]]](lambda: defaultdict(list))
        for row in rows:
            self.rows[row.kind][row.lesson].append(row)

    def lessons(self) -> list[Lesson]:
        """The lessons, those that hit the most sessions first."""
        groups = [Group(rows, self.history) for rows in self.rows["failure"].values()]
        groups = sorted((group for group in groups if group.cases), key=_costliest)
        found = [
            *self._failures(group for group in groups if not self._of_harness(group)),
            *self._refusals(),
            *self._fold("commands", "Commands that work here: ", self._commands(groups)),
            *self._fold("lint", "The linter keeps rejecting these: ", self._lint()),
            *self._fold("harness", "Tool errors that keep coming: ", self._harness(groups)),
        ]
        free = [lesson for lesson in found if self.taken.isdisjoint(lesson.keys)]
        return sorted(free, key=lambda lesson: (-self.history.count(lesson.rows), lesson.keys))

    def _failures(self, groups: Iterable[Group]) -> Iterator[Lesson]:
        """One lesson for each cure, and for each failure that has none."""
        alike = defaultdict[object, list[Group]](list)
        echoes = defaultdict[object, list[Group]](list)
        """Groups that are other lines of the same failed calls."""
        findings: dict[object, Finding | None] = {}
        lesson_of_call: dict[tuple[str, int], object] = {}
        for group in groups:
            calls = [(case.row.session, case.row.events[0]) for case in group.cases]
            earlier = Counter(lesson_of_call[call] for call in calls if call in lesson_of_call)
            if 2 * earlier.total() >= len(calls):
                echoes[earlier.most_common(1)[0][0]].append(group)
            elif has_ended(group, (found := find_cure(group)) and found.cure):
                lesson_of_call.update((call, None) for call in calls if call not in lesson_of_call)
            elif lesson := self._lesson([group], found):
                cured = found and lesson.commands == (found.cure.advised,)
                family = found.cure.family if found and cured else lesson.keys[0]
                key = family, lesson.held, lesson.outside
                alike[key].append(group)
                findings.setdefault(key, found)
                lesson_of_call.update((call, key) for call in calls if call not in lesson_of_call)
        for key, same in alike.items():
            lesson = self._lesson(same, findings[key])
            if (found := findings[key]) and found.cure.stale_folder:
                # The harness's prompt tells how its shell works, so only a habit is news.
                sessions = self.history.count(case.row for group in same for case in group.cases)
                lesson = lesson and replace(lesson, confirmed=sessions >= HABIT)
            elif lesson and not lesson.confirmed:  # the error may be a lesson by itself
                lesson = self._lesson(same, None) or lesson
            if lesson:
                rows = [case.row for group in (*same[1:], *echoes[key]) for case in group.cases]
                keys = (*lesson.keys, *(row.lesson for row in rows))
                yield replace(lesson, keys=keys, rows=(*lesson.rows, *rows))

    def _lesson(self, same: Sequence[Group], found: Finding | None) -> Lesson | None:
        """The first group's lesson. The others have the same cure."""
        group, rows = same[0], tuple(case.row for case in same[0].cases)
        copied = bool(found and found.cure.new and all(c.attempt.copied for c in found.cases))
        if found is None or (copied and group.worth_telling):
            return self._uncured(group, rows) if group.worth_telling else None
        if "<value>" in found.cure.new and not wording.quote(same):
            return None  # it could say neither when it applies nor what to pass
        cure, owner_asked = found.cure, any(case.attempt.owner_asked for case in found.cases)
        advice = f"{cure.name} {cure.new}" if cure.kind == "pass" else cure.new
        return Lesson(
            (rows[0].lesson, lesson_key(self.name, *cure.key)),
            wording.with_cure(same, cure),
            rows,
            Section.PITFALLS if group.of_tool else Section.COMMANDS,
            (cure.advised,),
            held="" if owner_asked else risk(advice),
            outside=copied,
            confirmed=cure.certain or len(same) > 1 or group.count(found.cases) > 1,
        )

    def _uncured(self, group: Group, rows: tuple[Evidence, ...]) -> Lesson | None:
        keys = (rows[0].lesson, *format1.error_keys(self.name, group.error, group.names))
        if hint := find_hint(group):
            advised = hint.partition(BLANK)[0].strip()
            return Lesson(
                keys, wording.with_hint(group, hint), rows, Section.STRATEGIES, (advised,)
            )
        content = wording.without_cure(group)
        return Lesson(keys, content, rows) if content else None

    def _of_harness(self, group: Group) -> bool:
        """Whether it is an error of a coding agent's own tool, which every project has alike."""
        first = group.cases[0]
        coding = self.history.sessions[first.row.session].agent in CODING_AGENTS
        own_tool = first.failure.tool and not first.name.startswith("mcp") and not group.denied
        return coding and (own_tool or group.error.startswith((TOO_LONG, "Blocked: ")))

    def _harness(self, groups: Iterable[Group]) -> Iterator[Lesson]:
        told: list[set[str]] = []
        for group in groups:
            routine = group.error == TOO_LONG or (group.of_tool and _OF_A_FILE.search(group.error))
            if routine or group.sessions < HABIT:
                continue
            if not (self._of_harness(group) and group.worth_telling):
                continue
            said = wording.quote([group], whole=True)
            said = said if len(said) < 200 else wording.quote([group])
            if said and all(2 * len(other & {*said.split()}) < len(other) for other in told):
                told.append({*said.split()})
                rows = tuple(case.row for case in group.cases)
                keys = (rows[0].lesson, *format1.error_keys(self.name, group.error, group.names))
                yield Lesson(keys, f'`{group.names[0]}`: "{said}"', rows)

    def _commands(self, groups: Iterable[Group]) -> Iterator[Lesson]:
        """The usual way to test, lint, format and build."""
        history, stumbles = self.history, defaultdict[str, list[Evidence]](list)
        for group in groups:
            for case in group.cases if group.sessions > 1 and not group.work_in_progress else ():
                stumbles[case.name].append(case.row)
        used = {
            name: [(row, usage) for row, usage in uses if usage.worked and row.lesson == own]
            for name, uses in history.uses.items()
            if commands.purpose(name) and history.recommendable(name)
            if 3 * history.count(stumbles[name]) <= history.count(row for row, _ in uses)
            for own in [lesson_key(self.name, "usage", name)]
        }
        counts = {n: history.count(r for r, _ in uses if not r.outside) for n, uses in used.items()}
        ranked = sorted((n for n in used if counts[n] > 1), key=lambda name: (-counts[name], name))
        best = {commands.purpose(name): name for name in reversed(ranked)}
        for name in sorted(ranked, key=lambda name: name not in best.values()):
            folder = max(sorted(folders := [u.folder for _, u in used[name]]), key=folders.count)
            command = shown(commands.one(name), "")
            if 5 * counts[name] >= counts[best[commands.purpose(name)]] and not risk(command):
                rows = tuple(row for row, _ in used[name])
                inside = re.fullmatch(r"\w[\w./-]*", folder) and folder != self.packages.of(rows)
                where = f" in `{folder}/`" if inside else ""
                keys = (rows[0].lesson, format1.check_key(self.name, name))
                yield Lesson(keys, f"`{command}`{where}", rows, Section.COMMANDS, (command,))

    def _lint(self) -> Iterator[Lesson]:
        found = [[row for row in rows if not row.outside] for rows in self.rows["lint"].values()]
        for rows in sorted(
            filter(None, found), key=lambda r: (-self.history.count(r), r[0].lesson)
        ):
            findings = [row.detail for row in rows if isinstance(row.detail, Failure)]
            rule = findings[0].attempts[0].command
            said = wording.quotable(sorted(mask(finding.error) for finding in findings))
            if self.history.count(rows) > 1 and said and not _UNFINISHED.search(f"{rule} {said}"):
                yield Lesson((rows[0].lesson,), f'`{rule}`: "{said}"', tuple(rows))

    def _refusals(self) -> Iterator[Lesson]:
        for key, rows in self.rows["refusal"].items():
            rule = min(row.detail.error for row in rows if isinstance(row.detail, Failure))
            content = (
                f"{rule[0].upper()}{rule[1:]}; otherwise your reply is refused and nothing runs."
            )
            yield Lesson((key,), content, tuple(rows), held=risk(rule))

    def _fold(self, kind: str, opening: str, parts: Iterable[Lesson]) -> Iterator[Lesson]:
        """Lessons that are each too slight for a bullet of their own, as one for each package."""
        packages = defaultdict[str, list[Lesson]](list)
        for part in parts:
            errors = (trigger for row in part.rows for trigger in row.triggers)
            if self.taken.isdisjoint(part.keys) and self.answered.isdisjoint(errors):
                packages[self.packages.of(part.rows) if kind != "harness" else ""].append(part)
        for package, own in packages.items():
            kept, name = own[:MOST_FOLDED], [kind, package] if package else [kind]
            yield Lesson(
                (lesson_key(self.name, *name), *(key for part in kept for key in part.keys)),
                opening + "; ".join(sorted(part.content for part in kept)) + ".",
                tuple(row for part in kept for row in part.rows),
                kept[0].section,
                tuple(command for part in kept for command in part.commands),
            )


def _costliest(group: Group) -> tuple[object, ...]:
    ranks = [case.failure.rank for case in group.cases]
    return -group.sessions, sum(ranks) / len(ranks), group.cases[0].row.lesson
