"""How a shell command that worked differs from one that failed, if that is worth telling."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from msgspec import Struct

from ....playbook.hold import conventional
from .checks import recognise
from .failure import Failure
from .run import Run
from .shell import Command

_DODGES = re.compile(
    r"-[kxhv]$|--(?:help|version|verbose|debug|trace|dry-run|deselect|ignore|exclude|lf|pass"
    r"|abort|continue|quit|skip$|amend|no-cov|\S*(?:level|threshold|under|warnings)\b)|-run"
)
DIALECT = re.compile(r"\+[a-z]|--?(?:std|(?:all-)?features|tags)\b")
"""Flags that say how code is compiled, and so may rightly cure a compile error."""
_UNAVAILABLE = re.compile(
    r"\b(?:tty|terminal|unsupported|not supported|no longer)\b", re.IGNORECASE
)
_TRUNK = re.compile(r"(?:origin/)?(main|master|develop|trunk)\b")
_TYPED = re.compile(r"['\"][a-z]+(?:\([\w-]+\))?!?: ")
_HANDLES_FILES = ("git", "chmod", "cp", "touch", "open")
_EMPTY = ("''", '""')


class Change(Struct, frozen=True):
    """What a retry did differently."""

    key: tuple[str, ...]
    advice: str
    new: tuple[str, ...] = ()
    """What a call that follows the advice contains."""
    otherwise: str = "otherwise it fails"


def rewrite(run: Run, old: Command, new: Command, failure: Failure) -> Change | None:
    """The lesson in two commands with different words."""
    return (
        _stand_in(old, new, failure)
        or _reworded(old, new, failure)
        or _other_runner(run, old, new, failure)
    )


def _stand_in(old: Command, new: Command, failure: Failure) -> Change | None:
    """For a missing program, another version of it, or another that looks for the same thing."""
    missing, other = old.words[0], new.words[0]
    if missing != failure.missing or missing == other:
        return None
    sought, found = ([w.strip("'\"*") for w in c.words[1:] if w[0] != "-"] for c in (old, new))
    same = old.looks and new.looks and sought and sought[0] in found
    return _swap(missing, other) if same or missing == other.rstrip("0123456789.") else None


def _reworded(old: Command, new: Command, failure: Failure) -> Change | None:
    """One stretch of words added, dropped or replaced."""
    before, after = (_tidy(command.words) for command in (old, new))
    edits = [op for op in SequenceMatcher(None, before, after).get_opcodes() if op[0] != "equal"]
    if before[0] == after[0] and old.name == new.name:
        dropped = [word for word in before if word.startswith("-") and word not in after]
        only = len(edits) == 1 and edits[0][0] == "delete"
        replaced = [(op[2] - op[1], op[4] - op[3]) for op in edits] == [(1, 1)]
        for flag in dropped if only or not replaced else ():
            unknown = failure.unrunnable and failure.names(flag)
            if unknown or (only and len(dropped) == 1 and _UNAVAILABLE.search(failure.line)):
                advice = f"Do not pass `{flag}` to `{old.name}`"
                return Change(("drop", before[0], flag), advice, (), "it fails")
    if len(edits) != 1:
        return None
    _, start, end, new_start, new_end = edits[0]
    if start > 1 and " ".join(before[start:end] + after[new_start:new_end]) in _EMPTY:
        start, new_start = start - 1, new_start - 1  # an empty value means nothing without its flag
    gone, come = " ".join(before[start:end]), " ".join(after[new_start:new_end])
    if end - start > 3 or new_end - new_start > 4 or not come:
        return None
    if start == 0:
        return _launcher(old, new, gone, come, failure)
    check = recognise(new)
    name = check.runner if check and come not in check.runner else " ".join(before[: min(start, 2)])
    if come[0] == "+" and start == 1 and not gone:
        return _swap(old.name, old.name.replace(before[0], f"{before[0]} {come}", 1))
    if come == "-m " + gone.removesuffix(".py").replace("/", "."):
        return _swap(f"{name} {gone}", f"{name} {come}")
    if come[0] == "-" and (not gone or gone[0] == "-"):
        if _evades(old, come, failure):
            return None
        advice = f"Pass `{come}` to `{name}`" + (f", not `{gone}`" if gone else "")
        # Values differ from task to task, as a branch does. The flags are the lesson.
        shape = re.sub(r"(?<=[ =])[^-\s]\S*", "_", come)
        return Change(("pass", check.core if check else name, shape), advice, (come,))
    if check and come in check.runner:
        return None  # the runner itself changed
    return _argument(name, gone, come, failure)


def _evades(old: Command, flags: str, failure: Failure) -> bool:
    """Whether new flags ask for something else, or suit only the target that the error quotes."""
    quoted = {word.strip("'\"`:") for word in failure.line.split()[1:] if word[-1] in "'\"`:"}
    switch = re.fullmatch(r"-[\w-]+", flags.split()[-1])
    one_off = switch and not quoted.isdisjoint(old.words[1:])
    return bool(_DODGES.match(flags) or ((failure.report or one_off) and not failure.unrunnable))


def _argument(name: str, gone: str, come: str, failure: Failure) -> Change | None:
    """A convention or a near miss of a name. Any other argument is simply another thing to do."""
    of_message = name == "git commit" and any(map(failure.names, ("subject", "type", "message")))
    if of_message and _TYPED.match(come) and not _TYPED.match(gone):
        advice = "Start a commit message with its type, as in `fix: …` or `feat: …`"
        return Change(("commit type",), advice)
    was, now = _TRUNK.match(gone), _TRUNK.match(come)
    if name.startswith("git ") and was and now and was[1] != now[1] and failure.names(was[1]):
        advice = f"The main branch is `{now[1]}`, not `{was[1]}`"
        return Change(("trunk", now[1]), advice, (), "that fails")
    alike = SequenceMatcher(None, gone, come).ratio() >= 0.6 and not _typo(gone, come)
    if alike and failure.unrunnable and failure.names(gone):
        advice = f"With `{name}`, use `{come}`, not `{gone}`"
        return Change(("name", gone, come), advice, (come,), "that fails")
    return None


def _launcher(old: Command, new: Command, gone: str, come: str, failure: Failure) -> Change | None:
    """The same arguments, given to another program or through a wrapper."""
    if new.looks or new.words[0] in _HANDLES_FILES or _typo(gone, come):
        return None
    if gone == failure.missing != old.text and gone:
        return _swap(gone, come)
    was, now = recognise(old), recognise(new)
    if not now and gone and come.endswith(f" {gone.removeprefix('./')}"):
        return _swap(gone, come)  # a script, handed to its interpreter
    rivals = (was and now) or failure.unrunnable or conventional(f"{gone} {come}")
    if gone == old.text or (gone and not rivals):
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
    if same and wrong != now.runner and (wrapped or failure.names(wrong.split()[-1])):
        return _swap(wrong, now.runner, now.core if "/" in now.core and not wrapped else "")
    return None


def _swap(wrong: str, right: str, script: str = "") -> Change:
    advice = f"Use `{right}`, not `{wrong}`"
    return Change(("use", wrong, script or right), advice, (right,), "that fails")


def _typo(wrong: str, right: str) -> bool:
    return sorted(wrong) == sorted(right)


def _tidy(words: Sequence[str]) -> list[str]:
    """The words that matter, and few enough that comparing them is quick."""
    return [word for word in words[:40] if not re.fullmatch(r"-[vq]+", word)] or list(words[:1])
