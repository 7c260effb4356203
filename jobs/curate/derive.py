"""The built-in Reflector's evidence in, its bullets out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from statistics import mode

from msgspec.structs import replace

from ...playbook.bullet import Author, Bullet, Section, Status
from ...playbook.evidence import LATEST_ROWS, Evidence
from ...playbook.scope import is_about_machine
from ...playbook.trace import Session
from ..reflect.builtin.lessons import Lesson, Project, harness_key
from ..reflect.builtin.rules import Rule, rules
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
        project = Project(name, rows[::-1], sessions)
        answered = {each for b in written if b.project == name for each in b.triggers}
        said = rules([row for row in rows if row.kind == "instruction"], sessions, taken, upheld)
        found += _bullets(project, said, project.lessons(taken, answered), taken)
    return found


def _bullets(
    project: Project, said: Sequence[Rule], lessons: Sequence[Lesson], taken: Set[str]
) -> Iterator[Bullet]:
    """The owner's rules, and then as many lessons as there is room for."""
    count = Counter(rule.status for rule in said)
    covered = {*taken, *(key for lesson in lessons for key in lesson.keys)}
    for rule in said:
        lesson = Lesson(
            [r.lesson for r in rule.rows], rule.content, rule.rows, Section.INSTRUCTIONS
        )
        covered.update(lesson.keys)
        yield _bullet(project, lesson, rule.status, rule.reason)
    for lesson in (*lessons, *_carried_over(project, covered)):
        judged = [replace(row, held=lesson.held, outside=lesson.outside) for row in lesson.rows]
        status, reason = earned_status(judged, project.history.sessions)
        if status is Status.ACTIVE and not lesson.confirmed:
            status, reason = Status.CANDIDATE, "It waits for another session to show the same cure."
        count[status] += 1
        if status is Status.HELD and count[status] > MOST_HELD:
            continue
        if status is Status.ACTIVE and count[status] > MOST_ACTIVE:
            status, reason = Status.CANDIDATE, f"{MOST_ACTIVE} other lessons matter more."
        # A candidate with no cure would only repeat its error.
        if status is not Status.CANDIDATE or lesson.commands or lesson.rows[0].content:
            yield _bullet(project, lesson, status, reason)


def _carried_over(project: Project, covered: Set[str]) -> Iterator[Lesson]:
    """Lessons from storage format 1 whose sessions have not been read again, or cannot be."""
    for key, rows in project.rows.items():
        if key not in covered and (old := [row for row in rows if row.kind == "format 1"]):
            content = mode(sorted((row.content for row in old), key=len))
            best = next(row for row in old if row.content == content)
            yield Lesson((key,), content, old, best.section, best.commands, best.held)


def _bullet(project: Project, lesson: Lesson, status: Status, reason: str) -> Bullet:
    key, *folded = dict.fromkeys(lesson.keys)
    triggers = Counter(trigger for row in lesson.rows for trigger in row.triggers)
    general = is_about_machine(lesson.content) or key == harness_key(project.name)
    return Bullet(
        "",
        project.name or None,
        str(lesson.section),
        lesson.content,
        status,
        Author.BUILTIN,
        key,
        reason,
        triggers=tuple(sorted(each for each, _ in triggers.most_common(MAX_TRIGGERS))),
        commands=lesson.commands,
        folded=tuple(sorted(folded)),
        folder="" if general or not project.name else project.packages.of(lesson.rows),
    )
