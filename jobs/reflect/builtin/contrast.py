"""Finds an error's cure by comparing the calls that fail with those that work."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ....playbook.evidence import Evidence
from ....playbook.risk import ADDRESS, risk
from ....playbook.signature import BLANK
from ..shell import leaves_project
from . import commands
from .causes import TOO_LONG, mentions
from .cures import Cure, cures, evades, shown
from .groups import HABIT, Case, Group, commonest

_PUBLISHES = re.compile(r"\b(?:push|merge|publish|deploy|upload)\b")
_WORD = re.compile(r"[^\s'\"]+")


class Finding(Struct, frozen=True):
    """A cure, and the failed calls that show it."""

    cure: Cure
    cases: Sequence[Case]


def find_cure(group: Group) -> Finding | None:
    """The difference that most sessions agree on, and that the project's history bears out."""
    if group.denied:
        return None
    families = defaultdict[tuple[str, ...], list[tuple[Cure, Case]]](list)
    for case in group.cases:
        for cure in cures(case.failure, case.attempt):
            families[cure.family].append((cure, case))
    found = [
        Finding(_agreed([cure for cure, _ in pairs]), [case for _, case in pairs])
        for pairs in families.values()
    ]
    found = [each for each in found if _holds(group, each)]
    found = found or [each for each in _across_sessions(group) if _holds(group, each)]

    def rank(each: Finding) -> tuple[object, ...]:
        cure = each.cure
        return (
            -group.count(each.cases),
            not cure.explained,
            cure.kind == "step",
            len(cure.new),
            cure,
        )

    best = min(found, key=rank, default=None)
    if best is None or best.cure.kind != "step":
        return best
    # Steps that always come together are one cure.
    steps = [e.cure.new for e in found if e.cure.kind == "step" and e.cases == best.cases]
    return Finding(replace(best.cure, new=" && ".join(steps[:3])), best.cases)


def always_fails(group: Group, cure: Cure | None) -> bool:
    """Whether the failing form of the command fails in most of the sessions that try it."""
    working = group.history.count(_works_anyway(group, cure))
    return group.names[0] in group.history.uses and 2 * working < group.sessions


def has_ended(group: Group, cure: Cure | None) -> bool:
    """Whether a form of a command that used to fail every time now works."""
    if cure and cure.kind in ("step", "cd", "quote", "value"):
        return False  # these depend on more than the command's name and flags
    first, last = (pick(case.row.at for case in group.cases) for pick in (min, max))
    hit = {case.row.session for case in group.cases}
    worked = [row for row in _works_anyway(group, cure) if row.at >= first]
    worked = [row for row in worked if all(mentions(row.quote, each) for each in group.constant)]
    since = [row for row in worked if row.at > last and row.session not in hit]
    return len(since) == len(worked) and group.history.count(since) > group.sessions // 4


def find_hint(group: Group) -> str:
    """A call to try in place of one whose error has no cure, or ""."""
    if group.of_tool or group.denied or group.flag or group.error == TOO_LONG:
        return ""
    hint = _worked_next(group) or _alternative(group)
    # A hint is only a guess, so it must not lead to a call that others would see.
    return "" if risk(hint) or _PUBLISHES.search(hint) or ADDRESS.search(hint) else hint


def _alternative(group: Group) -> str:
    """The project's commonest other command for the same purpose that never gave the error."""
    history, purpose = group.history, commands.purpose(group.names[0])
    if group.blames_argument:
        return ""
    counts = {
        name: history.count(row for row in history.worked(name) if not row.outside)
        for name in history.uses.keys() - {case.name for case in group.cases}
        if purpose in history.purposes(name) and history.recommendable(name)
    }
    if max(counts.values(), default=0) < 2:
        return ""
    name = commonest(counts)
    there = commonest(Counter(usage.folder for _, usage in history.uses[name] if usage.worked))
    here = commonest(Counter(case.attempt.folder for case in group.cases))
    return _run_in(there, here, shown(commands.one(name), ""))


def _run_in(there: str, here: str, command: str) -> str:
    """A command with the `cd` that it needs, or "" if that is to no plain folder of the project."""
    if there == here:
        return command
    if not re.fullmatch(r"(?:\w[\w./-]*)?", there) or leaves_project(here):
        return ""
    return f"cd {posixpath.relpath(f'/{there}', f'/{here}')} && {command}"


def _worked_next(group: Group) -> str:
    """What half of the sessions retried with success. The words that vary are blanked."""
    failing = {word for case in group.cases for word in _words(case.attempt.command)}
    added = defaultdict[str, list[Case]](list)
    for case in group.cases:
        retry = commands.one(case.attempt.retry)
        # Another subcommand may only be the next step of the work, as a merge is after a check.
        same = commands.same_command(case.command, retry) or commands.purpose(case.name)
        works = group.history.recommendable(commands.name(retry))
        if same and works and not (case.attempt.copied or evades(case.command, retry)):
            for word in {*_words(case.attempt.retry)} - failing:
                added[word].append(case)
    shared = {w for w, cases in added.items() if group.count(cases) >= max(2, group.sessions / 2)}
    latest = max(group.cases, key=lambda case: case.row.at)
    if shared.isdisjoint(_words(latest.attempt.retry)):
        return ""  # if it ever worked, it may be out of date
    showing = [case for word in shared for case in added[word]]
    if all(group.history.sessions[case.row.session].failed for case in showing):
        return ""
    example = commonest(Counter(case.attempt for case in showing))
    retry, kept = commands.one(example.retry), shared | {*group.names[0].split()}
    arguments = [*retry.env, *retry.wrapper, *retry.words]
    telling = {each for each in arguments if not kept.isdisjoint(_words(each))}
    but_paths = " ".join(each for each in arguments if each in telling or "/" not in each)
    if risk(but_paths) or commands.destroys(example.retry):
        return ""  # the blanks could hide what makes it harmful
    safe = f" {shown(retry, group.error)} "
    if any(f" {each} " not in safe for each in telling):
        return ""  # the word that matters could be a secret
    text = " ".join(each if each in telling else BLANK for each in arguments)
    text = _WORD.sub(lambda word: word[0] if word[0] in kept else BLANK, text)
    text = re.sub(r"…(?: …)+", BLANK, text)
    return _run_in(example.retry_folder, example.folder, text)


def _words(command: str) -> list[str]:
    return _WORD.findall(command)


def _across_sessions(group: Group) -> list[Finding]:
    """What most working calls of the command have, and the failing ones lack."""
    history, name = group.history, group.names[0]
    cases = [case for case in group.cases if case.name == name]
    if group.count(cases) < 2 or group.transient or group.work_in_progress:
        return []
    worked = [(r, u) for r, u in history.uses.get(name, ()) if u.worked and not r.outside][-50:]
    latest = [*{case.row.session: case for case in cases}.values()][-5:]
    families = defaultdict[tuple[str, ...], list[tuple[Cure, Evidence]]](list)
    for row, usage in worked:
        retry = {"retry": usage.command, "retry_folder": usage.folder, "steps": ()}
        first, *rest = ({*cures(case.failure, replace(case.attempt, **retry))} for case in latest)
        for cure in first.intersection(*rest):
            families[cure.family].append((cure, row))
    enough = max(2, 0.75 * history.count(row for row, _ in worked))
    return [
        Finding(_agreed([cure for cure, _ in pairs]), cases)
        for pairs in families.values()
        if history.count(row for _, row in pairs) >= enough
    ]


def _holds(group: Group, finding: Finding) -> bool:
    """Whether a difference is the cure, and no coincidence."""
    cure, agreeing = finding.cure, group.count(finding.cases)
    if all(group.history.sessions[case.row.session].failed for case in finding.cases):
        return False  # it cleared the error only in runs that then failed their task
    if group.transient and cure.kind not in ("quote", "cd", "use") and agreeing < HABIT:
        return False
    # Another command may have come next by chance. Had it been needed, more sessions would agree.
    doubtful = group.sessions > 4 or any(case.attempt.edited for case in group.cases)
    if agreeing < 2 and (not cure.explained or (doubtful and cure.kind in ("step", "use", "cd"))):
        return False
    if cure.kind in ("use", "step"):
        return _can_recommend(group, finding)
    if cure.kind in ("pass", "set"):  # no call may have failed in spite of it
        if agreeing < HABIT and not (cure.explained or group.of_tool or always_fails(group, cure)):
            return False
        return not any(f" {cure.new} " in f" {case.attempt.command} " for case in group.cases)
    return True


def _can_recommend(group: Group, finding: Finding) -> bool:
    cure = finding.cure
    if cure.new in commands.FILE_TOOLS:
        return False  # each session aimed it at something else
    texts = [cure.new] if cure.kind == "step" else [case.attempt.retry for case in finding.cases]
    right = [commands.one(text) for text in texts[:5]]
    also = [c for c in group.cases if any(commands.same_command(c.command, r) for r in right)]
    fails_too = 3 * group.count(also) >= group.count(finding.cases)
    works = any(group.history.recommendable(commands.name(command)) for command in right)
    return works and (commands.fixes_style(right[0]) or not fails_too)


def _works_anyway(group: Group, cure: Cure | None) -> list[Evidence]:
    """The rows in which the failing form of the command worked, with no cure."""
    history, name = group.history, group.names[0]
    if cure and cure.kind == "drop" and cure.old in commands.flags(group.cases[0].command):
        return history.worked(name, having=cure.old)
    if cure and cure.kind in ("pass", "set"):
        flag = re.split("[ =]", cure.new)[0] + ("=" if cure.kind == "set" else "")
        return history.worked(name, lacking=flag)
    return history.worked(name, having=group.flag)


def _agreed(same: Sequence[Cure]) -> Cure:
    """One cure from several sessions' forms of it. What varies between them is left out."""
    cure = commonest(Counter(replace(each, explained=False) for each in same))
    varies = 2 * sum(each.new == cure.new for each in same) <= len(same)
    if varies and cure.kind == "step":
        folders = Counter(e.new[: m.end()] for e in same for m in re.finditer(r"\w/", e.new))
        shared = max(
            (folder for folder in sorted(folders) if folders[folder] > 1), key=len, default=""
        )
        cure = replace(
            cure, new=f"{shared}<name>" if shared else commands.name(commands.one(cure.new))
        )
    elif varies and cure.kind == "pass":
        cure = replace(cure, new=re.sub(r"(?<=[ =])[^-\s]\S*", "<value>", cure.new))
    return replace(cure, explained=any(each.explained for each in same))
