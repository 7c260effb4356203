"""The built-in Reflector's evidence in, its bullets out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

from msgspec.structs import replace

from ...playbook.bullet import Author, Bullet, Section, Status
from ...playbook.evidence import LATEST_ROWS, Evidence
from ...playbook.scope import is_about_machine
from ...playbook.trace import Session
from ..reflect.builtin.lessons import Lesson, Project, harness_key
from ..reflect.builtin.packages import Packages
from ..reflect.builtin.rules import rules
from .status import earned_status

Sessions = Mapping[str, Session]

MOST_ACTIVE = 25
"""In one project. The owner's rules count towards it, but are never left out."""
MOST_HELD = 15
"""In one project, so that the review queue stays short."""
MAX_TRIGGERS = 24


def derive(
    evidence: Sequence[Evidence],
    sessions: Sessions,
    taken: Set[str] = frozenset(),
    written: Sequence[Bullet] = (),
    upheld: Set[str] = frozenset(),
) -> list[Bullet]:
    """The bullets that some projects' whole evidence supports.

    `taken` are the keys of lessons that the user has decided on, or has had forgotten. The
    errors that a model's `written` bullets answer are left out of the folded bullets. `upheld` are
    those of the `taken` keys that the user has not rejected.
    """
    projects = defaultdict[str, list[Evidence]](list)
    count = Counter[str]()
    for row in sorted(evidence, key=lambda r: (r.at, r.session, r.events, r.lesson), reverse=True):
        count[row.lesson] += row.author is Author.BUILTIN
        if row.author is Author.BUILTIN and count[row.lesson] <= LATEST_ROWS:
            projects[sessions[row.session].project].append(row)
    found: list[Bullet] = []
    for name, rows in projects.items():
        answered = {each for b in written if b.project == name for each in b.triggers}
        found += _bullets(name, rows[::-1], sessions, taken, answered, upheld)
    return found


def _bullets(
    project: str,
    rows: Sequence[Evidence],
    sessions: Sessions,
    taken: Set[str],
    answered: Set[str],
    upheld: Set[str],
) -> Iterator[Bullet]:
    counted = Project(project, rows, sessions)
    count, covered, packages = Counter[Status](), set(taken), counted.packages
    said = [row for row in rows if row.kind == "instruction"]
    for rule in rules(said, sessions, taken, upheld):
        keys = tuple(row.lesson for row in rule.rows)
        lesson = Lesson(keys, rule.content, tuple(rule.rows), Section.INSTRUCTIONS)
        covered.update(keys)
        count[rule.status] += 1
        yield _bullet(project, lesson, rule.status, rule.reason, packages)
    found = counted.lessons(taken, answered)
    covered.update(key for lesson in found for key in lesson.keys)
    for lesson in (*found, *_carried_over([row for row in rows if row.lesson not in covered])):
        judged = [replace(row, held=lesson.held, outside=lesson.outside) for row in lesson.rows]
        status, reason = earned_status(judged, sessions)
        if status is Status.ACTIVE and not lesson.confirmed:
            status, reason = (
                Status.CANDIDATE,
                "It waits for a second session to show the same cure.",
            )
        count[status] += 1
        if status is Status.HELD and count[status] > MOST_HELD:
            continue
        if status is Status.ACTIVE and count[status] > MOST_ACTIVE:
            status, reason = Status.CANDIDATE, f"{MOST_ACTIVE} other lessons matter more."
        # A candidate with no cure would only repeat its error.
        if status is not Status.CANDIDATE or lesson.commands or lesson.rows[0].content:
            yield _bullet(project, lesson, status, reason, packages)


def _carried_over(rows: Sequence[Evidence]) -> Iterator[Lesson]:
    """Lessons from storage format 1 whose sessions have not been read again, or cannot be."""
    worded = defaultdict[str, list[Evidence]](list)
    for row in rows:
        if row.kind == "format 1":
            worded[row.lesson].append(row)
    for key, own in worded.items():
        counts = Counter(row.content for row in own)
        best = min(own, key=lambda row: (-counts[row.content], len(row.content), row.content))
        yield Lesson((key,), best.content, tuple(own), best.section, best.commands, best.held)


def _bullet(
    project: str, lesson: Lesson, status: Status, reason: str, packages: Packages
) -> Bullet:
    key, *folded = dict.fromkeys(lesson.keys)
    triggers = Counter(trigger for row in lesson.rows for trigger in row.triggers)
    general = is_about_machine(lesson.content) or key == harness_key(project)
    return Bullet(
        "",
        project or None,
        str(lesson.section),
        lesson.content,
        status,
        Author.BUILTIN,
        key,
        reason,
        triggers=tuple(sorted(each for each, _ in triggers.most_common(MAX_TRIGGERS))),
        commands=lesson.commands,
        folded=tuple(sorted(folded)),
        folder="" if general or not project else packages.of(lesson.rows),
    )
