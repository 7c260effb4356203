"""Finds an error's cure: the difference from working calls that most sessions agree on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import mode
from typing import NamedTuple

from msgspec.structs import replace

from ....playbook.evidence import Evidence, Usage
from ....playbook.risk import STOCK
from . import commands
from .causes import names
from .cures import LOGIN, Cure, cures
from .groups import HABIT, Group
from .history import Case

_SAYS_NOTHING = re.compile(rf"(?:(?:{'|'.join(commands.FILE_TOOLS)}) (?:-\S+ )*)?<value>")


class Finding(NamedTuple):
    """A cure, and the cases that show it."""

    cure: Cure
    cases: Sequence[Case]
    sessions: int
    confirmed: bool
    """Enough sessions have shown it. Until then it is only a candidate."""


def find_cure(group: Group) -> Finding | None:
    """Compare each failure with its retry. Failing that, with the calls that work elsewhere."""
    found, name = list(_vote(group, group.cases)), group.names[0]
    lasting = not (group.transient or group.work_in_progress)
    if not found and lasting and group.count(lambda case: case.name == name) > 1:
        last = [case for case in group.cases if case.name == name][-1]
        worked = [row for row in group.history.worked[name] if not row.outside][-50:]
        votes = _vote(group, (_as_retry(last, row) for row in worked))
        found = [f for f in votes if f.sessions >= max(2, 0.75 * group.history.count(worked))]
    if not found:
        return None
    best = min(found, key=lambda f: (not f.confirmed, -f.sessions, f.cure.kind == "step", f.cure))
    # Steps or variables that always come together are one cure.
    together = [f.cure.new for f in found if (f.cure.kind, f.cases) == (best.cure.kind, best.cases)]
    joint = " && " if best.cure.kind == "step" else " "
    return best._replace(cure=best.cure._replace(new=joint.join(together[:3])))


def family(cure: Cure) -> tuple[str, ...]:
    """The same for the forms of one cure, such as two ways to build first."""
    if cure.kind == "step":
        name = commands.name(step := commands.one(cure.new))
        aim = "fix" if commands.fixes_style(step) else commands.purpose(name)
        return cure.kind, aim or f"{name} {commands.late_subcommand(step)}"
    if cure.kind == "pass":
        return cure.kind, re.sub(r"[ =][^-]\S*", "", cure.new)
    if cure.kind in ("drop", "unwrap", "go back"):
        return cure.kind, cure.old
    return cure.kind, cure.new.removesuffix(f" {cure.old}")  # a wrapper, whatever it wraps


def always_fails(group: Group, cure: Cure | None) -> bool:
    """Whether the failing form of the command fails in most of the sessions that try it."""
    return 2 * group.history.count(_works_anyway(group, cure)) < group.sessions


def _works_anyway(group: Group, cure: Cure | None) -> list[Evidence]:
    """The rows in which the failing form of the command worked, with no cure."""
    needed = [cure.old if cure and cure.kind in ("drop", "unwrap") else group.flag, *group.constant]
    added = re.split("[ =]", cure.new)[0] if cure and cure.kind in ("pass", "set") else ""
    return [
        row
        for row in group.history.worked[group.names[0]]
        if all(names(row.quote, word) for word in needed if word) and not names(row.quote, added)
    ]


def has_ended(group: Group, cure: Cure | None) -> bool:
    """Whether a form of a command that used to fail every time now works."""
    if cure and cure.kind not in ("use", "unwrap", "drop", "pass", "set"):
        return False  # the others depend on more than the command's words
    times, hit = [c.row.at for c in group.cases], {c.row.session for c in group.cases}
    # A call with a flag that no failing call had may have been cured by it.
    tried = {flag for c in group.cases for flag in commands.flags(commands.one(c.attempt.command))}
    worked = [row for row in _works_anyway(group, cure) if row.at >= min(times)]
    worked = [row for row in worked if commands.flags(commands.one(row.quote)) <= tried]
    since = all(row.at > max(times) and row.session not in hit for row in worked)
    return since and group.history.count(worked) > group.sessions // 4


def _as_retry(case: Case, worked: Evidence) -> Case:
    """A failure as if a call that worked in another session had come next."""
    assert isinstance(worked.detail, Usage)
    retry = {"retry": worked.quote, "retry_folder": worked.detail.folder, "steps": ()}
    return case._replace(row=worked, attempt=replace(case.attempt, **retry))


def _vote(group: Group, cases: Iterable[Case]) -> Iterator[Finding]:
    """The differences that enough sessions agree on, or that are plain in one."""
    votes = defaultdict[tuple[str, ...], list[tuple[Case, Cure, bool]]](list)
    for case in () if group.denied else cases:  # no way around a denial is taught
        for cure, plain in cures(case.failure, case.attempt):
            votes[family(cure)].append((case, cure, plain))
    for own, forms, plain in (zip(*each, strict=True) for each in votes.values()):
        cure, sessions = _agreed(forms), group.history.count(case.row for case in own)
        confirmed = sessions >= _sessions_needed(group, cure, own[0], plain=any(plain))
        finding = Finding(cure, own, sessions, confirmed)
        if (confirmed or (any(plain) and not group.transient)) and _holds(group, finding):
            yield finding


def _agreed(forms: Sequence[Cure]) -> Cure:
    """One cure from several sessions' forms of it, with a placeholder for what varies."""
    cure = mode(sorted(forms, key=lambda form: len(form.new)))
    own, *others = (re.split("([ /=])", each.new) for each in (cure, *forms))
    name = (commands.name(commands.one(cure.new)) if cure.kind == "step" else cure.old).split()
    shared = {part for part in own if sum(part in each for each in others) >= min(2, len(forms))}
    text = "".join(part if part in {*shared, *name, *" /="} else "<value>" for part in own)
    return cure._replace(new=re.sub(r"<value>\S*(?: <value>\S*)*", "<value>", text))


def _holds(group: Group, finding: Finding) -> bool:
    """Whether a difference is the cure, and no coincidence."""
    cure, history = finding.cure, group.history
    if all(history.sessions[case.row.session].failed for case in finding.cases):
        return False  # it cleared the error only in runs that then failed their task
    if cure.kind == "value":  # a check that is aimed at something else has not been cured
        return not commands.purpose(group.names[0]) and "<value>" not in cure.old + cure.new
    if cure.kind not in ("use", "step", "pass", "set"):
        return True
    if re.fullmatch(r"-\w<value>", cure.new) and not LOGIN.search(group.error):
        return False  # it may be one long flag, such as -DskipTests, whose meaning is hidden
    new = commands.one(cure.new if cure.kind == "step" else finding.cases[0].attempt.retry)
    if _SAYS_NOTHING.match(cure.new) or not history.recommendable(commands.name(new)):
        return False
    advised = cure.new.partition(" <")[0]
    in_spite = group.count(lambda case: commands.contains(case.attempt.command, advised))
    return 3 * in_spite < min(finding.sessions, group.sessions) or commands.fixes_style(new)


def _sessions_needed(group: Group, cure: Cure, case: Case, *, plain: bool) -> int:
    """The more easily a difference comes by chance, the more sessions must show it."""
    kind = cure.kind
    # An outage ends whatever is tried, and a harness's prompt already tells how its shell works.
    if kind == "go back" or (group.transient and kind not in ("use", "quote")):
        return HABIT
    if kind in ("step", "cd") and not STOCK.issuperset(cure.new.split()):
        return 2  # any step can come next by chance
    # Had another command been needed, more than one of many sessions would have found it.
    rare = kind in ("step", "use") and (
        group.sessions > 4 or group.count(lambda c: c.attempt.edited)
    )
    stray = kind in ("pass", "drop") and case.name not in group.names
    return 2 if rare or stray or not plain or "<value>" in cure.new else 1
