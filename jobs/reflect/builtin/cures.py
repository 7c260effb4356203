"""The differences between a call that failed and one that worked."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ....playbook.evidence import Attempt, Failure
from ....playbook.redact import may_be_secret
from ..shell import Command
from . import commands
from .causes import TOO_LONG, names
from .groups import ABSENT, UNKNOWN, mentions

LOGIN = re.compile(r"(?i)log ?in|passw|credential|auth|access denied|senha|kennwort|mot de passe")
_EVADES = re.compile(
    r"\S+ --(?:help|version|dry-run|abort|continue|skip$|quit|amend|allow-|update|check$)"
    r"|(?:git|rm|mv|cp|npm) -[a-z]?[fD]$"
)
"""A program and a flag that asks for something else, or forces its way, and so cures nothing."""
_NO_SUCH = re.compile(r"(?i)not found|no (?:such|rule|module)|missing|not a |deprecated|removed")


class Cure(NamedTuple):
    """One difference."""

    kind: Literal["use", "unwrap", "drop", "pass", "set", "value", "step", "cd", "quote", "go back"]
    old: str = ""
    """What only the failing call had: a command, a prefix, a flag, a value or a folder."""
    new: str = ""
    """What only the working call had, or the step before it."""


def cures(failure: Failure, attempt: Attempt) -> Iterator[tuple[Cure, bool]]:
    """Each difference, and whether it is plain: the error points at it, or nothing else differs."""
    old, new, error = commands.one(attempt.command), commands.one(attempt.retry), failure.error
    changed = commands.flags(new) ^ commands.flags(old)
    evades = any(_EVADES.match(f"{new.words[0]} {flag}") for flag in changed)
    found_nothing = commands.reads(old) and ABSENT.search(error)  # that is no mistake
    if failure.stale_folder:
        yield Cure("go back", failure.stale_folder), True
    elif "no match" in error.lower() and any(re.match(r"[^'\"]*[*?[]", w) for w in old.words):
        yield Cure("quote"), True
    elif attempt.retry and not (evades or found_nothing or error == TOO_LONG):
        found = [*_preparations(old, new, attempt, error), *_changes(old, new, failure)]
        pointed_at = [cure for cure in found if _is_plain(cure, failure, alone=False)]
        for cure in pointed_at or found:
            if cure.kind != "use" or attempt.folder == attempt.retry_folder:
                kept = {*old.words} <= {*new.words, *cure.old.split(), *cure.new.split()}
                yield cure, _is_plain(cure, failure, alone=kept and len(found) == 1)


def _is_plain(cure: Cure, failure: Failure, *, alone: bool) -> bool:
    if cure.kind == "value" or (cure.kind == "pass" and cure.new[0] not in "-+"):
        return False  # another argument is often just another thing to ask for
    words = (cure.old or cure.new).partition("=")[0].split()
    words = [word.removeprefix("--") for word in words] if failure.tool else words
    return alone or (cure.kind != "step" and any(names(failure.error, word) for word in words))


def _preparations(old: Command, new: Command, attempt: Attempt, error: str) -> Iterator[Cure]:
    """What was done before the retry: steps, variables and a change of folder."""
    between = [commands.one(step) for step in attempt.steps]
    for step in between:
        checks = commands.purpose(commands.name(step)) not in ("", "build")
        idle = step.words == ("export",) or step.words[1:] in (("-v",), ("-version",))
        idle = idle or _EVADES.match(f"{step.words[0]} {step.words[-1]}")
        if commands.fixes_style(step) or not (checks or idle):
            yield Cure("step", new=shown(step, error))
    exports = (step for step in between if step.words == ("export",))
    added = [each for command in (*exports, new) for each in command.env if each not in old.env]
    yield from (Cure("set", new=each) for each in dict.fromkeys(_safe(added, error)))
    moved = attempt.retry_folder != attempt.folder and commands.same_command(old, new)
    if moved and re.fullmatch(r"(?:\.?\w[\w./-]*)?", attempt.retry_folder):
        yield Cure("cd", new=attempt.retry_folder or ".")


def _changes(old: Command, new: Command, failure: Failure) -> Iterator[Cure]:
    """How the retry's own words differ."""
    error, start = failure.error, (*old.wrapper[:1], *old.words[:3])
    lost, added = _arguments(old, new, error), _arguments(new, old, error)
    gone, same = commands.flags(old) - commands.flags(new), commands.same_command(old, new)
    if (first := (*new.wrapper, *new.words)[0]) in start[1:]:
        yield Cure("unwrap", shown(Command(start[: start.index(first)]), error), first)
    elif UNKNOWN.search(error) and (rejected := sorted(f for f in gone if mentions(error, f))):
        yield Cure("drop", rejected[0], " ".join(each for each in added if same and each[0] == "-"))
    elif not same:
        yield from _other_command(old, new, error)
    elif not failure.tests_ran:  # arguments that make failing tests pass only leave some out
        echoed = [each for each in lost if any(value in each for value in failure.echoed)]
        rows = (flag[1:] for flag in commands.flags(old) if re.fullmatch(r"-[a-z]{2,3}", flag))
        had = commands.flags(old) | {f"-{letter}" for letter in "".join(rows)}  # -am has -m
        for each in (each for each in added if each[0] in "-+" or each not in error):
            if not lost or re.split("[ =]", each)[0] in commands.flags(new) - had:
                yield Cure("pass", new=each)
            elif echoed:
                yield Cure("value", echoed[0], each)
        yield from (Cure("drop", flag) for flag in gone if len(lost) == 1 and not added)


def _arguments(command: Command, other: Command, error: str) -> list[str]:
    """The arguments that another command lacks, made `_safe`. A flag and its value are one."""
    found: dict[int, str] = {}
    words, safe = command.words, list(_safe(command.words, error))
    for n in range(1, len(words)):
        if words[n] not in other.words and not re.fullmatch(r"-v+|--verbose|--debug", words[n]):
            is_value = words[n][0] != "-" and re.fullmatch(r"-+\w[^=]*", words[n - 1])
            start = n - 1 if is_value else n
            found[start] = " ".join(safe[start : n + 1])
    return list(found.values())


def _other_command(old: Command, new: Command, error: str) -> Iterator[Cure]:
    wrong, right, arguments = commands.name(old).split(), commands.name(new).split(), old.words[1:]
    # Another subcommand is often just the next step of the work.
    next_step = wrong[0] == right[0] and not (UNKNOWN.search(error) or _NO_SUCH.search(error))
    if next_step and not commands.purpose(commands.name(old)) and "." not in wrong[-1]:
        return
    if arguments and new.words[-len(arguments) :] == arguments and f"{wrong[0]}:" in error:
        wrong, right = wrong[:1], new.words[: -len(arguments)]  # only the program is at fault
    elif wrong[-1] in new.words[1:]:
        right = new.words[: new.words.index(wrong[-1], 1) + 1]  # the same thing, run another way
        if "." in wrong[-1] and wrong[1:]:  # which script it was does not matter
            wrong, right = wrong[:-1], right[:-1]
    if list(right) != wrong[: len(right)]:
        yield Cure("use", " ".join(wrong), shown(Command(tuple(right)), error, wrong))


def shown(command: Command, error: str = "", known: Sequence[str] = ()) -> str:
    """A command as a bullet may give it: its name and `known` words, and the rest made `_safe`."""
    name = [*commands.name(command).split()[: 2 if LOGIN.search(error) else None], *known]
    safe = zip(command.words, _safe(command.words, error), strict=True)
    return " ".join([*_safe(command.env, error), *(w if w in name else s for w, s in safe)])


def _safe(words: Sequence[str], error: str) -> Iterator[str]:
    """Words with a placeholder for each value that could be a secret, or belongs to one task."""
    for before, word in zip(("", *words), words, strict=False):
        # -pVALUE cannot be told from a row of switches, unless it is short.
        flag = re.findall(r"^(?:\+\w+$|--?[\w.-]+=|\w+=|--[\w-]*$|-[a-zA-Z]{1,3}$|-\w|)", word)[0]
        value, name = word.removeprefix(flag), flag.rstrip("=") or before.rpartition("/")[2]
        secret = LOGIN.search(error) or may_be_secret(value.strip("'\""), name)
        personal = re.search(r"\d{6}|…|`|/tmp/", value) and "=" not in flag
        yield f"{flag}<value>" if value and (secret or personal) else word
