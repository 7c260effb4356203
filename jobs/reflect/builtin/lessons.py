"""A project's evidence in, its lessons out, by counting what recurs across sessions.

Only the set of rows matters, so forgetting a session leaves the lessons that never saw it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from ....playbook.bullet import Section
from ....playbook.evidence import Evidence, Failure, Usage, lesson_key
from ....playbook.risk import risk
from ....playbook.signature import mask
from ....playbook.trace import Session
from . import commands, format1, wording
from .causes import TOO_LONG
from .contrast import family, find_cure, has_ended
from .cures import shown
from .groups import HABIT, Group, commonest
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
        self.rows = defaultdict[str, defaultdict[str, list[Evidence]]](lambda: defaultdict(list))
        """By kind, and then by lesson."""
        for row in rows:
            self.rows[row.kind][row.lesson].append(row)
        groups = (Group(own, self.history) for own in self.rows["failure"].values())
        self.groups = sorted(groups, key=_costliest)

    def lessons(
        self, taken: Set[str] = frozenset(), answered: Set[str] = frozenset()
    ) -> list[Lesson]:
        """The lessons, those that hit the most sessions first.

        None has a key that is `taken`, and no folded one tells of an error that is `answered`.
        """
        found = [
            each for each in (*self._failures(), *self._refusals()) if taken.isdisjoint(each.keys)
        ]
        for kind, opening, parts in (
            ("commands", "Commands that work here: ", self._commands()),
            ("lint", "The linter keeps rejecting these: ", self._lint()),
            ("harness", "Tool errors that keep coming: ", self._harness()),
        ):
            free = (part for part in parts if taken.isdisjoint(part.keys))
            news = (p for p in free if all(answered.isdisjoint(row.triggers) for row in p.rows))
            found += [each for each in self._fold(kind, opening, news) if each.keys[0] not in taken]
        return sorted(found, key=lambda lesson: (-self.history.count(lesson.rows), lesson.keys[0]))

    def _failures(self) -> Iterator[Lesson]:
        """One lesson for each cure, and for each failure that has none."""
        alike = defaultdict[object, list[Group]](list)
        echoes = defaultdict[object, list[Evidence]](list)
        lesson_of_call: dict[tuple[str, int], object] = {}
        for group in (group for group in self.groups if not self._of_harness(group)):
            calls = [(row.session, row.events[0]) for row in group.rows]
            earlier = Counter(lesson_of_call[call] for call in calls if call in lesson_of_call)
            if 2 * earlier.total() >= len(calls):  # it is another line of the same errors
                echoes[earlier.most_common(1)[0][0]] += group.rows
            elif (found := find_cure(group)) or group.worth_telling:
                key = (found and family(found.cure)) or group.rows[0].lesson
                ended = has_ended(group, found and found.cure)
                alike[key] += [] if ended else [group]
                lesson_of_call |= {c: not ended and key for c in calls if c not in lesson_of_call}
        for key, same in alike.items():
            rows = [row for group in same for row in group.rows]
            if rows and (lesson := self._lesson(Group(rows, self.history))):
                rows += echoes[key]
                yield lesson._replace(keys=[*lesson.keys, *(row.lesson for row in rows)], rows=rows)

    def _lesson(self, group: Group) -> Lesson | None:
        found, rows = find_cure(group), group.rows
        # With neither its error nor its value, a cure says neither when it applies nor what it is.
        if not found or ("<value>" in found.cure.new and not wording.quote(group)):
            return self._uncured(group)
        cure = found.cure
        copied = bool(cure.new) and all(case.attempt.copied for case in found.cases)
        if (copied or not found.confirmed) and group.worth_telling and cure.kind != "go back":
            return self._uncured(group)
        name, asked = group.names[0], any(case.attempt.owner_asked for case in found.cases)
        advised = f"cd {cure.new}" if cure.kind == "cd" else cure.new.partition("<")[0].strip()
        return Lesson(
            (rows[0].lesson, format1.cure_key(self.name, name, cure)),
            wording.with_cure(group, cure),
            rows,
            Section.PITFALLS if group.of_tool else Section.COMMANDS,
            (advised or name,),
            held="" if asked else risk(f"{name} {cure.new}" if cure.kind == "pass" else cure.new),
            outside=copied,
            confirmed=found.confirmed,
        )

    def _uncured(self, group: Group, content: str = "") -> Lesson | None:
        content = (content or wording.without_cure(group)) if group.worth_telling else ""
        keys = (group.rows[0].lesson, *format1.error_keys(self.name, group.error, group.names))
        return Lesson(keys, content, group.rows) if content else None

    def _of_harness(self, group: Group) -> bool:
        """Whether it is an error of a coding agent's own tool, which every project has alike."""
        coding = self.history.sessions[group.cases[0].row.session].agent in CODING_AGENTS
        own_tool = group.of_tool and not group.names[0].startswith("mcp") and not group.denied
        return coding and (own_tool or group.error.startswith((TOO_LONG, "Blocked: ")))

    def _harness(self) -> Iterator[Lesson]:
        told: list[set[str]] = []
        for group in filter(self._of_harness, self.groups):
            said = wording.quote(group, whole=len(group.error) < 250)
            news = said and all(2 * len(other & {*said.split()}) < len(other) for other in told)
            if news and group.sessions >= HABIT and not _ROUTINE.search(group.error):
                told.append({*said.split()})
                yield from filter(None, [self._uncured(group, f'`{group.names[0]}`: "{said}"')])

    def _commands(self) -> Iterator[Lesson]:
        """The usual way to test, lint, format and build in each package."""
        history, found = self.history, dict[tuple[str, str], Lesson]()
        checks = filter(commands.purpose, history.worked)
        for name in sorted(checks, key=lambda name: (-history.count(history.worked[name]), name)):
            unprompted = lesson_key(self.name, "usage", name)
            rows = [r for r in history.worked[name] if r.lesson == unprompted and not r.outside]
            stumbles = history.count(row for row, _ in history.failed[name])
            reliable = history.recommendable(name) and 2 * stumbles <= history.count(rows)
            command, package = shown(commands.one(name)), self.packages.of(rows)
            if reliable and history.count(rows) > 1 and not risk(command):
                folder = commonest(r.detail.folder for r in rows if isinstance(r.detail, Usage))
                inside = re.fullmatch(r"\w[\w./-]*", folder) and folder != package
                said = f"`{command}` in `{folder}/`" if inside else f"`{command}`"
                keys = (unprompted, format1.check_key(self.name, name))
                lesson = Lesson(keys, said, rows, Section.COMMANDS, (command,))
                found.setdefault((package, commands.purpose(name)), lesson)
        yield from found.values()

    def _lint(self) -> Iterator[Lesson]:
        found = ([row for row in rows if not row.outside] for rows in self.rows["lint"].values())
        recurring = (rows for rows in found if self.history.count(rows) > 1)
        for rows in sorted(recurring, key=lambda rows: (-self.history.count(rows), rows[0].lesson)):
            rule = rows[0].quote.partition(": ")[0]
            said = wording.quotable([mask(row.quote.partition(": ")[2]) for row in rows])
            if said and not _UNFINISHED.search(f"{rule} {said}"):
                yield Lesson([rows[0].lesson], f'`{rule}`: "{said}"', rows)

    def _refusals(self) -> Iterator[Lesson]:
        for key, rows in self.rows["refusal"].items():
            rule = min(row.detail.error for row in rows if isinstance(row.detail, Failure))
            said = f"{rule[0].upper()}{rule[1:]}; otherwise your reply is refused and nothing runs."
            yield Lesson([key], said, rows, held=risk(rule))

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


def _costliest(group: Group) -> tuple[object, ...]:
    ranks = [case.failure.rank for case in group.cases]
    return -group.sessions, sum(ranks) / len(ranks), group.cases[0].row.lesson
