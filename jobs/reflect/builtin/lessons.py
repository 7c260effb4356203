"""A project's evidence in, its lessons out, by counting what recurs across sessions.

Only the set of rows matters, so forgetting a session leaves the lessons that never saw it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from statistics import mode
from typing import NamedTuple

from ....playbook.bullet import Section
from ....playbook.evidence import Evidence, Failure, Usage, lesson_key
from ....playbook.risk import risk
from ....playbook.signature import mask
from ....playbook.trace import Session
from ..shell import Command
from . import commands, format1, wording
from .causes import TOO_LONG
from .contrast import family, find_cure, has_ended
from .cures import Cure, shown
from .groups import HABIT, Group
from .history import History
from .packages import Packages

CODING_AGENTS = ("claude", "codex", "copilot", "gemini", "opencode", "pi", "openclaw")
MOST_FOLDED = 6
_UNFINISHED = re.compile(r"(?i)typecheck|unused|never (used|read)|not (used|defined)|unde(fin|cl)")
"""Lint findings that only say that the work is not done yet."""
_ROUTINE = re.compile(rf"(?i)\b(?:file|lines|patch|{TOO_LONG})\b")
"""A harness's complaints about one read or edit. Its own prompt already warns of those."""


class Lesson(NamedTuple):
    """Advice, with the evidence for it."""

    keys: Sequence[str]
    """Its own key, and then those of the lessons that it takes in."""
    content: str
    rows: Sequence[Evidence]
    section: str = Section.PITFALLS
    commands: tuple[str, ...] = ()
    """What a call that follows it contains."""
    held: str = ""
    outside: bool = False
    """Its advice came from outside text."""
    confirmed: bool = True


def harness_key(project: str) -> str:
    """The key of the one lesson on a coding harness's own rules."""
    return lesson_key(project, "harness")


class Project:
    """One project's evidence."""

    def __init__(
        self, name: str, rows: Sequence[Evidence], sessions: Mapping[str, Session]
    ) -> None:
        self.name, self.history = name, History(rows, sessions)
        self.packages = Packages(rows, sessions)
        self.rows = defaultdict[str, list[Evidence]](list)
        """By lesson."""
        for row in rows:
            self.rows[row.lesson].append(row)
        groups = (Group(own, self.history) for own in self._of_kind("failure"))
        self.groups = sorted(groups, key=lambda group: (-group.sessions, group.rank))

    def lessons(
        self, taken: Set[str] = frozenset(), answered: Set[str] = frozenset()
    ) -> list[Lesson]:
        """The lessons, those that hit the most sessions first.

        None has a key that is `taken`, and no folded one tells of an error that is `answered`.
        """
        found = [*self._failures(), *map(_refusal, self._of_kind("refusal"))]
        for kind, opening, parts in (
            ("commands", "Commands that work here: ", self._commands()),
            ("lint", "The linter keeps rejecting these: ", self._lint()),
            ("harness", "Tool errors that keep coming: ", self._harness()),
        ):
            free = (part for part in parts if taken.isdisjoint(part.keys))
            news = (p for p in free if all(answered.isdisjoint(row.triggers) for row in p.rows))
            found += self._fold(kind, opening, news)
        found = [lesson for lesson in found if taken.isdisjoint(lesson.keys)]
        return sorted(found, key=lambda lesson: (-self.history.count(lesson.rows), lesson.keys[0]))

    def _of_kind(self, kind: str) -> list[list[Evidence]]:
        """The rows of each lesson of one kind, those with the most sessions first."""
        found = [own for rows in self.rows.values() if (own := [r for r in rows if r.kind == kind])]
        return sorted(found, key=lambda rows: (-self.history.count(rows), rows[0].lesson))

    def _failures(self) -> Iterator[Lesson]:
        """One lesson for each cure, and for each failure that has none."""
        alike = defaultdict[object, list[Evidence]](list)  # by cure, or else by cause
        other_lines = defaultdict[object, list[Evidence]](list)  # of the same failed calls
        told: dict[tuple[str, int], object] = {}  # where each failed call is filed
        for group in (group for group in self.groups if not _of_harness(group)):
            calls = [(row.session, row.events[0]) for row in group.rows]
            earlier = [told[call] for call in calls if call in told]
            if 2 * len(earlier) >= len(calls):
                other_lines[mode(earlier)] += group.rows
            elif (found := find_cure(group)) or group.worth_telling:
                key = family(found.cure) if found else group.rows[0].lesson
                key = "ended" if has_ended(group, found and found.cure) else key
                alike[key] += group.rows
                told |= {call: key for call in calls if call not in told}
        for key, rows in alike.items():
            if key != "ended" and (lesson := self._lesson(Group(rows, self.history))):
                cited = rows + other_lines[key]
                yield lesson._replace(keys=[*lesson.keys, *(r.lesson for r in cited)], rows=cited)

    def _lesson(self, group: Group) -> Lesson | None:
        """Causes that share a cure have been pooled, so their sessions now vote together."""
        found, name = find_cure(group), group.names[0]
        # With neither its error nor its value, a cure says neither when it applies nor what it is.
        if not found or ("<value>" in found.cure.new and not wording.quote(group)):
            return self._uncured(group, wording.without_cure(group))
        cure, asked = found.cure, any(case.attempt.owner_asked for case in found.cases)
        copied = bool(cure.new) and all(case.attempt.copied for case in found.cases)
        if (copied or not found.confirmed) and group.worth_telling and cure.kind != "go back":
            return self._uncured(group, wording.without_cure(group))
        advised = f"cd {cure.new}" if cure.kind == "cd" else cure.new.partition("<")[0].strip()
        command = f"{name} {cure.new}" if cure.kind == "pass" else cure.new
        return Lesson(
            (group.rows[0].lesson, format1.cure_key(self.name, name, cure)),
            wording.with_cure(_as_named(group, cure), cure),
            group.rows,
            Section.PITFALLS if group.of_tool else Section.COMMANDS,
            (advised or name,),
            held="" if asked else risk(f"`{command}`"),
            outside=copied,
            confirmed=found.confirmed,
        )

    def _uncured(self, group: Group, content: str) -> Lesson | None:
        keys = (group.rows[0].lesson, *format1.error_keys(self.name, group.error, group.names))
        return Lesson(keys, content, group.rows) if content and group.worth_telling else None

    def _harness(self) -> Iterable[Lesson]:
        """The commonest error of each of a coding agent's own tools."""
        found: dict[str, Lesson] = {}
        for group in filter(_of_harness, self.groups):
            tool, said = group.names[0], wording.quote(group, whole=len(group.error) < 250)
            news = said and group.sessions >= HABIT and not _ROUTINE.search(group.error)
            if news and (lesson := self._uncured(group, f'`{tool}`: "{said}"')):
                found.setdefault(tool, lesson)
        return found.values()

    def _commands(self) -> Iterable[Lesson]:
        """The usual way to test, lint, format and build in each package."""
        history, found = self.history, dict[tuple[str, str], Lesson]()
        checks = filter(commands.purpose, history.worked)
        for name in sorted(checks, key=lambda name: (-history.count(history.worked[name]), name)):
            worked, unprompted = history.worked[name], lesson_key(self.name, "usage", name)
            rows = [row for row in worked if row.lesson == unprompted and not row.outside]
            stumbles = history.count(history.failures(name))
            reliable = history.recommendable(name) and 2 * stumbles <= history.count(worked)
            if not reliable or history.count(rows) < 2:
                continue
            command, package = _usual_form(name, rows), self.packages.of(rows)
            if not risk(f"`{command}`"):
                folders = [row.detail.folder for row in rows if isinstance(row.detail, Usage)]
                # Run from the top, it may cover more than it does in its usual folder.
                folder = "" if "" in folders else mode(folders)
                inside = re.fullmatch(r"\w[\w./-]*", folder) and folder != package
                said = f"`{command}` in `{folder}/`" if inside else f"`{command}`"
                keys = (unprompted, format1.check_key(self.name, name))
                lesson = Lesson(keys, said, rows, Section.COMMANDS, (command,))
                found.setdefault((package, commands.purpose(name)), lesson)
        return found.values()

    def _lint(self) -> Iterator[Lesson]:
        for found in self._of_kind("lint"):
            rows, rule = [row for row in found if not row.outside], found[0].quote.split(": ")[0]
            if self.history.count(rows) > 1:
                said = wording.quotable([mask(row.quote.partition(": ")[2]) for row in rows])
                if said and not _UNFINISHED.search(f"{rule} {said}"):
                    yield Lesson([rows[0].lesson], f'`{rule}`: "{said}"', rows)

    def _fold(self, kind: str, opening: str, parts: Iterable[Lesson]) -> Iterator[Lesson]:
        """Lessons that are each too slight for a bullet of their own, as one for each package."""
        packages = defaultdict[str, list[Lesson]](list)
        for part in parts:
            packages[self.packages.of(part.rows) if kind != "harness" else ""].append(part)
        for package, own in packages.items():
            kept, key = own[:MOST_FOLDED], lesson_key(self.name, *filter(None, (kind, package)))
            yield Lesson(
                [key, *(key for part in kept for key in part.keys)],
                opening + "; ".join(sorted(part.content for part in kept)) + ".",
                [row for part in kept for row in part.rows],
                kept[0].section,
                tuple(command for part in kept for command in part.commands),
            )


def _as_named(group: Group, cure: Cure) -> Group:
    """The cases to quote. Several commands may share a replacement, and a bullet names only one."""
    if cure.kind not in ("use", "value"):
        return group
    own = [case.row for case in group.cases if commands.contains(case.attempt.command, cure.old)]
    return Group(own, group.history) if own else group


def _usual_form(name: str, rows: Sequence[Evidence]) -> str:
    """A command with any arguments that it always had: `tsc --noEmit`.

    A test command gets none, since they may leave failing tests out.
    """
    forms = sorted((commands.one(row.quote).words for row in rows), key=len)
    always = all(form[: len(forms[0])] == forms[0] for form in forms)
    whole = shown(Command(forms[0])) if always and commands.purpose(name) != "test" else ""
    return whole if whole and "<value>" not in whole else shown(commands.one(name))


def _refusal(rows: Sequence[Evidence]) -> Lesson:
    rule = min(row.detail.error for row in rows if isinstance(row.detail, Failure))
    said = f"{rule[0].upper()}{rule[1:]}; otherwise your reply is refused and nothing runs."
    return Lesson([rows[0].lesson], said, rows, held=risk(rule))


def _of_harness(group: Group) -> bool:
    """Whether it is an error of a coding agent's own tool, which every project has alike."""
    coding = group.history.sessions[group.rows[0].session].agent in CODING_AGENTS
    own_tool = group.of_tool and not group.names[0].startswith("mcp") and not group.denied
    return coding and (own_tool or group.error.startswith((TOO_LONG, "Blocked: ")))
