"""A small change to a failed call that made it work, with no edit in between."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import cast

from msgspec import Struct

from ...playbook.bullet import Section
from ...playbook.evidence import Evidence
from ...playbook.hold import conventional, danger, hold_reason
from .checks import recognise
from .failure import Failure
from .limits import overreach
from .run import Act, Run, portable
from .shell import Command

REACH = 6
"""How many steps after a failure its fix may come."""

_DODGES = re.compile(
    r"-[kxhv]$|--(?:help|version|verbose|dry-run|deselect|ignore|exclude|lf|pass)|-run"
)
_FORCES = re.compile(
    # With a value, these letters name a file or a number.
    r"(?<!\S)-(?:[a-z]?[fy][a-z]?|[nuD])(?= -|$)"
    r"|(?i:(?<![a-z])(?:force(?!_color)|confirm|accept|overwrite|no-hooks|update-?snapshot"
    r"|prod(?:uction)?(?![a-z]))|sign=false)"
)
"""Flags and settings that override a refusal, or aim the command at production."""
_PLAIN_VALUE = re.compile(r"[\w.,:/=-]{0,40}|\w+://(?:localhost|127\.0\.0\.1)[\w:/-]*")


class Change(Struct, frozen=True):
    """What a retry did differently."""

    key: tuple[str, ...]
    advice: str
    new: tuple[str, ...] = ()
    """What a call that follows the advice contains."""
    otherwise: str = "otherwise it fails"


def fixes(run: Run) -> Iterator[Evidence]:
    """A row for each failure that a changed retry cleared."""
    for at, act in enumerate(run.acts):
        failure = act.failure
        if failure is None or failure.passing or (failure.of_work and not failure.unrunnable):
            continue
        exported: list[str] = []
        for later in run.acts[at + 1 : at + 1 + REACH]:
            if later.edits and not (act.edits and failure.missing):
                break
            exported += [
                assignment for assignment in later.exports if assignment not in act.exports
            ]
            # A call made before the failure was seen is no answer to it.
            if later.call.seq < act.result.seq or later.call.tool != act.call.tool:
                continue
            if later.clears(failure):
                change = _change(run, act, later, failure, exported)
                if change and failure.line and all(map(portable, change.key + change.new)):
                    yield _row(run, act, later, failure, change)
                # Once something else was done, that may be what cleared the error.
                if change or any(c.words != ("export",) for c in later.doing):
                    break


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
        # One near miss of a name may be another thing altogether.
        doubtful="yes" if change.key[0] == "name" else "",
    )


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
    olds = act.doing or (list(act.commands) if failure.unrunnable else [])
    news = later.doing or list(later.commands)
    for old in olds:
        for new in news:
            if old.words == new.words:
                change = _environment(old, new, exported) or _folder(act, later, new)
            elif old.words in (c.words for c in news) or new.words in (c.words for c in olds):
                continue
            else:
                change = _rewrite(old, new, failure) or _other_runner(run, old, new, failure)
            if change:
                return change
    return None


def _environment(old: Command, new: Command, exported: Sequence[str]) -> Change | None:
    added: list[str] = []
    for assignment in dict.fromkeys((*exported, *new.env)):
        name, _, value = assignment.partition("=")
        value = re.sub(r"^\$\(pwd\)|^\$PWD", ".", value.strip("'\""))
        if assignment not in old.env:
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


def _rewrite(old: Command, new: Command, failure: Failure) -> Change | None:
    """One stretch of words added, dropped or replaced."""
    if old.words[0] == failure.missing == new.words[0].rstrip("0123456789.") != new.words[0]:
        return _swap(failure.missing, new.words[0])
    before, after = (_tidy(command.words) for command in (old, new))
    edits = [op for op in SequenceMatcher(None, before, after).get_opcodes() if op[0] != "equal"]
    if failure.unrunnable and before[0] == after[0] and old.name == new.name:
        for flag in before:
            if (
                flag.startswith("-")
                and flag not in after
                and _names(failure, flag)
                and (len(edits) > 1 or edits[0][0] == "delete")
            ):
                advice = f"Do not pass `{flag}` to `{old.name}`"
                return Change(("drop", before[0], flag), advice, (), "it fails")
    if len(edits) != 1:
        return None
    _, start, end, new_start, new_end = edits[0]
    gone, come = " ".join(before[start:end]), " ".join(after[new_start:new_end])
    if end - start > 3 or new_end - new_start > 4 or not come:
        return None
    if start == 0:
        return _launcher(old, new, gone, come, failure)
    check = recognise(new)
    name = check.runner if check and come not in check.runner else " ".join(before[: min(start, 2)])
    if come.startswith("-") and (not gone or gone.startswith("-")):
        if _DODGES.match(come) or (failure.report and not failure.unrunnable):
            return None
        advice = f"Pass `{come}` to `{name}`" + (f", not `{gone}`" if gone else "")
        return Change(("pass", check.core if check else name, come), advice, (come,))
    # A near miss of a name. Any other argument is simply another thing to do.
    alike = gone and SequenceMatcher(None, gone, come).ratio() >= 0.6
    if alike and failure.unrunnable and _names(failure, gone):
        if check and come in check.runner:
            return None  # the runner itself changed
        advice = f"With `{name}`, use `{come}`, not `{gone}`"
        return Change(("name", gone, come), advice, (come,), "that fails")
    return None


def _launcher(old: Command, new: Command, gone: str, come: str, failure: Failure) -> Change | None:
    """The same arguments, given to another program or through a wrapper."""
    if gone == failure.missing != old.text and gone:
        return _swap(gone, come)
    was, now = recognise(old), recognise(new)
    rivals = (was and now) or failure.unrunnable or conventional(f"{gone} {come}")
    if new.looks or gone == old.text or (gone and not rivals):
        return None
    wrong = was.runner if was else old.name
    right = now.runner if now else come + wrong[len(gone) :] if gone else f"{come} {wrong}"
    return _swap(wrong, right)


def _other_runner(run: Run, old: Command, new: Command, failure: Failure) -> Change | None:
    """A check that could not start, then another command for the same purpose."""
    was, now = recognise(old), recognise(new)
    if now is None or not failure.unrunnable or run.scratch(old) or run.scratch(new):
        return None
    wrong = (
        was.runner if was else " ".join(old.words[: 3 if {"-m", "run"} & {*old.words[1:2]} else 2])
    )
    same = now.purpose in (was.purpose, "check") if was else now.purpose in wrong
    wrapped = was and was.core == now.core
    if (
        same
        and wrong != now.runner
        and (wrapped or any(_names(failure, w) for w in wrong.split()[-1:]))
    ):
        return _swap(wrong, now.runner, now.core if "/" in now.core and not wrapped else "")
    return None


def _swap(wrong: str, right: str, script: str = "") -> Change:
    advice = f"Use `{right}`, not `{wrong}`"
    return Change(("use", wrong, script or right), advice, (right,), "that fails")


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
    if not gone and (isinstance(new[come[0]], bool) or not _names(failure, come[0])):
        return None
    advice = f"Pass `{come[0]}` to `{act.call.tool}`" + (f", not `{gone[0]}`" if gone else "")
    return Change(("argument", act.call.tool, *come, *gone), advice, (f'"{come[0]}"',))


def _tidy(words: Sequence[str]) -> list[str]:
    """The words that matter, and few enough that comparing them is quick."""
    return [word for word in words[:40] if not re.fullmatch(r"-[vq]+", word)] or list(words[:1])


def _names(failure: Failure, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word.lstrip('-'))}(?!\w)", failure.line))
