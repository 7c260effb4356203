"""A small change to a failed call that made it work, with no edit in between."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import cast

from ....playbook.bullet import Section
from ....playbook.evidence import Evidence
from ....playbook.hold import danger, hold_reason
from ....playbook.trace import Kind
from .checks import recognise
from .failure import Failure
from .limits import overreach
from .rewrites import DIALECT, Change, rewrite
from .run import Act, Run, portable
from .shell import Command, parse

REACH = 6
"""How many steps after a failure its fix may come."""

_WRAPPERS = ("timeout", "time", "sudo")
_FORCES = re.compile(
    # With a value, these letters name a file or a number.
    r"(?<!\S)-(?:[a-z]?[fy][a-z]?|[nuD])(?= -|$)"
    r"|(?i:(?<![a-z])(?:force(?!_color)|confirm|accept|overwrite|no-hooks|d?skip(?!-?lib)"
    r"|update-?snapshot"
    r"|prod(?:uction)?(?![a-z]))|sign=false)"
)
"""Flags and settings that override a refusal, or aim the command at production."""
_CHATTY = re.compile(r"(?:\w*_)?(?:DEBUG|VERBOSE|TRACE|BACKTRACE|LOG|LOG_?LEVEL)=")
_PLAIN_VALUE = re.compile(r"[\w.,:/=-]{0,40}|\w+://(?:localhost|127\.0\.0\.1)[\w:/-]*")


def fixes(run: Run) -> Iterator[Evidence]:
    """A row for each failure that a changed retry cleared."""
    for at, act in enumerate(run.acts):
        failure = act.failure
        if failure is None or failure.transient or not failure.line:
            continue
        exported: list[str] = []
        for later in run.acts[at + 1 : at + 1 + REACH]:
            if later.edits_beyond(act) and not (act.edits and failure.missing):
                break
            exported += [
                assignment for assignment in later.exports if assignment not in act.exports
            ]
            # A call made before the failure was seen is no answer to it.
            if later.call.seq < act.result.seq or later.call.tool != act.call.tool:
                continue
            if later.clears(failure):
                change = _change(run, act, later, failure, exported)
                if change and _lasts(run, change, failure) and _explains(run, act, later, change):
                    yield _row(run, act, later, failure, change)
                # Once something else was done, that may be what cleared the error.
                if change or any(c.words != ("export",) for c in later.doing):
                    break


def _lasts(run: Run, change: Change, failure: Failure) -> bool:
    """Whether the change will serve again, and did not just look away from a fault in the code."""
    if failure.of_work and not failure.unrunnable:
        words = " ".join(change.new).split()
        if not any(map(DIALECT.match, words)):
            return False
    scratch = any(run.scratch(command) for text in change.new for command in parse(text))
    return not scratch and all(map(portable, change.key + change.new))


def _explains(run: Run, act: Act, later: Act, change: Change) -> bool:
    """Whether a new flag or variable is the only likely cure: nobody waited or stepped in."""
    if change.key[0] not in ("pass", "set"):
        return True
    for event in run.between(act.result, later.result):
        if event.shell and event.kind is Kind.CALL and re.search(r"\bsleep \d", event.text):
            return False
        if event.kind is Kind.USER and not any(new in event.text for new in change.new):
            return False
    return True


def quoted(failure: Failure) -> str:
    """The error as the end of a sentence, if it is safe to repeat."""
    return f' with "{failure.quote}"' if failure.quote and not overreach(failure.quote) else ""


def _row(run: Run, act: Act, later: Act, failure: Failure, change: Change) -> Evidence:
    return run.row(
        "fix",
        change.key,
        [act.call, act.result, later.call, later.result],
        f"{change.advice}; {change.otherwise}{quoted(failure)}.",
        section=Section.COMMANDS if act.call.shell else Section.PITFALLS,
        triggers=failure.triggers,
        commands=change.new,
        held=_held(run, later, change),
        bare=f"{change.advice}; {change.otherwise}.",
        doubtful="yes" if _may_be_chance(act, change) else "",
    )


def _may_be_chance(act: Act, change: Change) -> bool:
    """A near miss of a name may be another thing, and a switch may have come along by chance."""
    if change.key[0] != "pass" or re.search("[ =]", change.new[0]):
        return change.key[0] == "name"
    output = act.result.text.lower()
    return not any(word[:5] in output for word in re.findall(r"[a-z]{3,}", change.new[0].lower()))


def _held(run: Run, later: Act, change: Change) -> str:
    if not later.call.shell:
        return hold_reason(change.advice)
    forces = any(map(_FORCES.search, change.new))
    return run.held(change.new, later) or (danger("--force") if forces else "")


def _change(
    run: Run, act: Act, later: Act, failure: Failure, exported: Sequence[str]
) -> Change | None:
    if not act.call.shell:
        return _arguments(act, later, failure)
    # A look that finds nothing is no mistake. One that is refused may be.
    olds = act.doing or (list(act.commands) if failure.labelled else [])
    news = later.doing or list(later.commands)
    unwrapped = failure.missing and failure.missing not in later.call.text
    for old in olds:
        for new in news:
            if unwrapped and failure.missing in _WRAPPERS and old.text.endswith(new.text):
                advice = f"Do not put `{failure.missing}` before a command"
                return Change(("drop", failure.missing), advice, (), "it fails")
            if old.words == new.words:
                change = _environment(old, new, exported) or _folder(act, later, new)
            elif old.words in (c.words for c in news) or new.words in (c.words for c in olds):
                continue
            else:
                change = rewrite(run, old, new, failure)
            if change:
                return change
    return None


def _environment(old: Command, new: Command, exported: Sequence[str]) -> Change | None:
    added: list[str] = []
    for assignment in dict.fromkeys((*exported, *new.env)):
        name, _, value = assignment.partition("=")
        value = re.sub(r"^\$\(pwd\)|^\$PWD", ".", value.strip("'\""))
        if assignment not in old.env and not _CHATTY.match(assignment):
            plain = _PLAIN_VALUE.fullmatch(value) and portable(value)
            added.append(f"{name}={value if plain else '<value>'}")
    if not added or new.words == ("export",):
        return None
    check = recognise(new)
    name = check.runner if check else new.name
    advice = f"Set `{' '.join(added)}` when you run `{name}`"
    return Change(("set", *sorted(added)), advice, tuple(a.removesuffix("<value>") for a in added))


def _folder(act: Act, later: Act, new: Command) -> Change | None:
    moves = [c.words[-1] for c in later.commands if c.words[0] == "cd" and c not in act.commands]
    if len(moves) != 1 or not re.fullmatch(r"(?:\./)?\w[\w./-]*", moves[0]):
        return None
    folder, check = moves[0].removeprefix("./").rstrip("/"), recognise(new)
    advice = f"Run `{check.runner if check else new.name}` from `{folder}/`"
    return Change(("cd", folder, new.words[0]), advice, (f"cd {folder}",), "elsewhere it fails")


def _arguments(act: Act, later: Act, failure: Failure) -> Change | None:
    """A tool's argument added or renamed, with all else the same. Values belong to one task."""
    try:
        old, new = (cast(dict[str, object], json.loads(a.call.text)) for a in (act, later))
        gone, come = sorted(old.keys() - new.keys()), sorted(new.keys() - old.keys())
    except (ValueError, AttributeError, RecursionError):
        return None
    if len(come) != 1 or len(gone) > 1 or any(old[k] != new[k] for k in old.keys() & new.keys()):
        return None
    if not re.fullmatch(r"\w{1,40}", come[0]) or (gone and old[gone[0]] != new[come[0]]):
        return None
    if not gone and (isinstance(new[come[0]], bool) or not failure.names(come[0])):
        return None
    advice = f"Pass `{come[0]}` to `{act.call.tool}`" + (f", not `{gone[0]}`" if gone else "")
    return Change(("argument", act.call.tool, *come, *gone), advice, (f'"{come[0]}"',))
