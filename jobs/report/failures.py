"""The failures that keep coming in a project, as the built-in Reflector groups them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from ...playbook.evidence import Evidence, Failure
from ...playbook.trace import Session
from ..reflect.builtin import commands
from ..reflect.builtin.contrast import has_ended
from ..reflect.builtin.groups import Group
from ..reflect.builtin.history import History
from ..reflect.builtin.lessons import Project, harness_key


class Cause(Struct, frozen=True):
    """One reason for which calls fail in several independent sessions."""

    project: str
    error: str
    commands: list[str]
    """What fails so, the commonest first."""
    keys: tuple[str, ...]
    """The lessons that its evidence is filed under."""
    triggers: frozenset[str]
    cured: bool = False
    """Some session showed a cure."""
    avoid: str = ""
    """Words that the failing shell calls have, and that no call which worked has."""


def causes(project: str, rows: Sequence[Evidence], sessions: Mapping[str, Session]) -> list[Cause]:
    """What the Reflector makes a lesson of, and what recurs but is too vague to tell an agent."""
    counted = Project(project, rows, sessions)
    history, found, told = counted.history, list[Cause](), set[str]()
    failed = defaultdict[str, list[Evidence]](list)
    for row in rows:
        if row.kind in ("failure", "refusal"):
            failed[row.lesson].append(row)
    calls: set[tuple[str, int]] = set()
    for lesson in counted.lessons():
        own = [row for row in lesson.rows if row.lesson in failed]
        told.update(row.lesson for row in own)
        # The rules of a coding agent's own tools are nothing that the owner can change.
        if history.count(own) > 1 and lesson.keys[0] != harness_key(project):
            calls.update(map(_call, own))
            first = Group(failed[own[0].lesson], history) if own[0].kind == "failure" else None
            found.append(_cause(project, first, own, bool(lesson.commands)))
    for group, own in _untold([own for key, own in failed.items() if key not in told], history):
        # One call may print several error lines. It counts for the costliest.
        if 2 * len(calls.intersection(map(_call, own))) < len(own):
            calls.update(map(_call, own))
            found.append(_cause(project, group, own))
    return found


def _untold(
    failed: Sequence[list[Evidence]], history: History
) -> Iterator[tuple[Group, list[Evidence]]]:
    for rows in sorted(failed, key=lambda rows: (-len(rows), rows[0].lesson)):
        if history.count(rows) < 2 or rows[0].kind != "failure":
            continue
        group = Group(rows, history)
        # The same words about another file or record each time have no one cause.
        varies = any(case.failure.echoed for case in group.cases) and not group.constant
        passing = group.work_in_progress or group.transient or has_ended(group, None)
        check = commands.purpose(group.names[0])  # one that finds faults has done its job
        side_effect = all(case.failure.rank for case in group.cases)
        # What is worth telling and has no lesson was ended or left out by the Reflector.
        if not (varies or passing or check or side_effect or group.of_tool or group.worth_telling):
            yield group, rows


def _cause(
    project: str, group: Group | None, rows: Sequence[Evidence], cured: bool = False
) -> Cause:
    refusal = rows[0].detail.error if isinstance(rows[0].detail, Failure) else ""
    return Cause(
        project,
        group.error if group else refusal,
        group.failing if group else [],
        tuple(dict.fromkeys(row.lesson for row in rows)),
        frozenset(trigger for row in rows for trigger in row.triggers),
        cured,
        _avoid(group) if group and not group.of_tool else "",
    )


def _avoid(group: Group) -> str:
    name = group.names[0]
    worked = (commands.flags(commands.one(row.quote)) for row in group.history.worked[name])
    if len(group.names) > 1 or any(not group.flag or group.flag in flags for flags in worked):
        return ""
    return f"{name} {group.flag}".strip()


def _call(row: Evidence) -> tuple[str, int]:
    return row.session, row.events[0]
