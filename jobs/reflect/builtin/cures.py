"""The difference between a call that failed and the one that then worked."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from ....playbook.evidence import Attempt, Failure
from ....playbook.redact import may_be_secret
from ....playbook.risk import STOCK
from ..shell import Command
from . import commands
from .causes import TOO_LONG, UNKNOWN, mentions, rejects

ABSENT = re.compile(
    r"(?i)no such file|not exist|not available|(?<=\w )(?<!command )not found(?:$|: )|cannot access"
)
LOGIN = re.compile(r"(?i)log ?in|passw|credential|auth|access denied|senha|kennwort|mot de passe")
_DODGES = re.compile(
    r"-v$|--(?:help|version|verbose|debug|dry-run|abort|continue|skip$|quit|amend|allow-|update)"
)
"""Flags that ask for something else, and so cure nothing."""
_NO_SUCH = re.compile(r"(?i)not found|no (?:such|rule|module)|missing|not a |deprecated|removed")
_UNQUOTED_GLOB = re.compile(r"[^'\"]*[*?[]")
_IN_PROJECT = re.compile(r"(?:\.?\w[\w./-]*)?")
_FORCES = re.compile(r"(?:git|rm|mv|cp|npm) -[a-z]?[fD]$")


class Cure(Struct, frozen=True, order=True):
    """One difference."""

    kind: Literal["use", "drop", "pass", "set", "value", "quote", "cd", "step"]
    name: str
    """The failing command's."""
    old: str = ""
    """What the failing call had: a command, a flag, a value or a folder."""
    new: str = ""
    """What the working call had in its place, or the step before it."""
    explained: bool = False
    """The error points at it, or nothing else differs, so one session is enough to offer it."""

    @property
    def certain(self) -> bool:
        """Whether one session is enough to trust it, once the error is known to recur."""
        everyday = self.kind == "step" and STOCK.issuperset(self.new.split())
        return self.explained and (everyday or self.kind not in ("step", "cd"))

    @property
    def stale_folder(self) -> bool:
        """Whether the fault was only that an earlier call had left the shell in a subfolder."""
        return self.kind == "cd" and not self.new

    @property
    def advised(self) -> str:
        """What a call that follows it contains."""
        if self.kind == "cd":
            return f"cd {self.new}".strip()
        new = "" if self.kind == "quote" else self.new.partition("<")[0].strip()
        return new or self.name or self.old

    @property
    def family(self) -> tuple[str, ...]:
        """The same for forms of one cure, such as two ways to build first."""
        step = commands.name(commands.one(self.new)) if self.kind == "step" else ""
        fixes = step and commands.fixes_style(commands.one(self.new))
        return ("step", "fix" if fixes else commands.purpose(step) or step) if step else self.key

    @property
    def key(self) -> tuple[str, ...]:
        """The lesson's identity, which tombstones keep. It must never change."""
        match self.kind:
            case "use":
                return "fix", "use", self.old, self.new
            case "drop":
                return "fix", "drop", *self.name.split()[:1], self.old
            case "pass":
                return "fix", "pass", self.name, re.sub(r"(?<=[ =])[^-\s]\S*", "_", self.new)
            case "set":
                return "fix", "set", *sorted(self.new.split())
            case "value":
                return "fix", "name", self.old, self.new
            case "step":
                return "setup", *self.new.replace("mkdir -p", "mkdir").split(" && ")
            case _:
                return "fix", self.kind, self.new, self.name.split()[0] if self.new else ""


def cures(failure: Failure, attempt: Attempt) -> Iterator[Cure]:
    """Every difference that could have been the cure. Counting across sessions picks one."""
    old, new, error = commands.one(attempt.command), commands.one(attempt.retry), failure.error
    name = commands.name(old)
    if failure.stale_folder:
        yield Cure("cd", name, failure.stale_folder, "", explained=True)
        return
    if "no match" in error.lower() and any(map(_UNQUOTED_GLOB.match, old.words)):
        yield Cure("quote", name, explained=True)
        return
    found_nothing = commands.reads(old) and ABSENT.search(error)  # that is no mistake
    if not attempt.retry or error == TOO_LONG or found_nothing or evades(old, new):
        return
    between = [commands.one(step) for step in attempt.steps]
    steps = list(filter(_prepares, between))
    for step in steps:
        yield Cure("step", name, "", shown(step, error), explained=len(steps) == 1 and old == new)
    there, same = attempt.retry_folder, commands.same_command(old, new)
    if same and there != attempt.folder and _IN_PROJECT.fullmatch(there):
        yield Cure("cd", name, attempt.folder, there or ".", explained=old == new)
        return
    if added := [each for c in (*between, new) for each in c.env if each not in old.env]:
        said = _safe(list(dict.fromkeys(added)), error)
        yield Cure("set", name, "", " ".join(said), explained=old.words == new.words and not steps)
        yield from (Cure("set", name, "", each) for each in said if len(said) > 1)
    for wrapper in set(old.wrapper[:1]) - set(new.wrapper):
        yield Cure("drop", "", wrapper, explained=mentions(error, wrapper))
    if _ends_with(old, new.words) and (prefix := old.words[: -len(new.words)]):
        blamed = mentions(error, prefix[0]) or mentions(error, new.words[0])
        if blamed or len(prefix) == 1:
            yield Cure("drop", new.words[0], shown(Command(prefix), error), explained=blamed)
    elif not same:
        yield from _other_command(old, new, error, alone=not steps)
    elif not failure.tests_ran:  # flags that make failing tests pass only leave some out
        yield from _other_arguments(old, new, failure, alone=not steps, copied=attempt.copied)


def evades(old: Command, new: Command) -> bool:
    """Whether a later command got past an error only by forcing it, or by asking for less."""
    more = set(commands.flags(new)) - set(commands.flags(old))
    return any(_DODGES.match(flag) or _FORCES.match(f"{new.words[0]} {flag}") for flag in more)


def shown(command: Command, error: str) -> str:
    """A command as a bullet may give it: its name as it is, and the rest made `_safe`."""
    kept = 2 if LOGIN.search(error) else len(commands.name(command).split())
    words = [*command.words[:kept], *_safe(command.words[kept - 1 :], error)[1:]]
    if kept > 1 and not commands.name(command).startswith(" ".join(command.words[:2])):
        words = [command.words[0], *_safe(command.words[1:], error)]
    return " ".join([*_safe(command.env, error), *words])


def _prepares(step: Command) -> bool:
    """Whether a command could have made a later one work."""
    return not (
        step.words == ("export",) or _DODGES.match(step.words[-1]) or commands.only_checks(step)
    )


def _ends_with(command: Command, words: tuple[str, ...]) -> bool:
    return command.words[-len(words) :] == words


def _other_command(old: Command, new: Command, error: str, *, alone: bool) -> Iterator[Cure]:
    """The retry ran another program or subcommand. It is `alone` if no step came between."""
    name, wrong, right = commands.name(old), commands.name(old).split(), commands.name(new).split()
    if unknown := [flag for flag in commands.flags(old) if rejects(error, flag)]:
        yield Cure("drop", name, unknown[0], explained=True)
        return
    launched = _ends_with(new, old.words)  # as by `uv run`
    script, arguments = "." in wrong[-1], old.words[1:]
    # Another subcommand is often just the next step of the work.
    next_step = wrong[0] == right[0] and not (UNKNOWN.search(error) or _NO_SUCH.search(error))
    if next_step and not (commands.purpose(name) or launched or script):
        return
    blamed = not next_step and (mentions(error, wrong[0]) or mentions(error, wrong[-1]))
    if arguments and _ends_with(new, arguments) and f"{wrong[0]}:" in error:
        wrong, right = wrong[:1], list(new.words[: -len(arguments)])  # only the program is at fault
    elif script and wrong[1:] and wrong[-1] == right[-1]:
        wrong, right = wrong[:-1], right[:-1]  # only the way to run the script is
    right = shown(Command(tuple(right)), error)
    if not name.startswith(right):
        yield Cure("use", name, " ".join(wrong), right, alone and (blamed or launched))


def _other_arguments(
    old: Command, new: Command, failure: Failure, *, alone: bool, copied: bool
) -> Iterator[Cure]:
    """The retry ran the same command with other flags or values."""
    name, error = commands.name(old), failure.error
    before, after = (set(commands.flags(Command(each.words))) for each in (old, new))
    added = _options(old, new, after - before, error)
    blamed = [flag for flag in sorted(before - after) if rejects(error, flag)]
    gone, come = ([w for w in a.words if w not in b.words] for a, b in ((old, new), (new, old)))
    before_new_word = new.words[new.words.index(come[0]) - 1] if len(come) == 1 else ""
    if blamed:
        yield Cure("drop", name, blamed[0], "" if copied else added, explained=True)
    elif added:
        asked = any(
            mentions(error, flag) or mentions(error.lower(), flag.lstrip("-"))
            for flag in after - before
        )
        yield Cure("pass", name, "", added, alone and (asked or not gone))
    elif not gone and before_new_word.startswith("-"):  # a flag got a value
        yield Cure("pass", name, "", " ".join(_safe([before_new_word, come[0]], error)))
    elif len(before - after) == 1 and not come and "--check" not in before:
        yield Cure("drop", name, min(before - after), explained=alone)
    elif gone and [word.strip("'\"") for word in come] == gone:
        yield Cure("quote", name, "", "arguments", explained=alone)
    elif len(gone) == len(come) == 1 and any(value in gone[0] for value in failure.echoed):
        flag = old.words[old.words.index(gone[0]) - 1]
        wrong, right = (_safe([flag, word], error)[1] for word in (gone[0], come[0]))
        if "<value>" not in wrong + right and not commands.purpose(name):
            yield Cure("value", name, wrong, right)


def _options(old: Command, command: Command, wanted: set[str], error: str) -> str:
    """Some of a command's flags, with the values that an older one did not have."""
    words: list[str] = []
    for word, following in zip(command.words, (*command.words[1:], "-"), strict=True):
        if word.partition("=")[0] in wanted:
            takes = re.fullmatch("-[^=]+", word) and following[0] != "-"
            takes = takes and following not in old.words
            words += _safe([word, following] if takes else [word], error)
    return " ".join(words)


def _safe(words: Sequence[str], error: str) -> list[str]:
    """Words with a placeholder for each value that could be a secret, or belongs to one task."""
    login, safe = bool(LOGIN.search(error)), list[str]()
    for before, word in zip(("", *words), words, strict=False):
        # -pVALUE cannot be told from a row of switches, unless it is short.
        parts = re.fullmatch(
            r"(\+\w+$|--?[\w-]+=|\w+=|--[\w-]*$|-[a-zA-Z]{1,3}$|-\w|)(.*)", word, re.S
        )
        assert parts
        flag, value = parts.groups()
        name = flag.rstrip("=") or before.rpartition("/")[2]
        doubtful = login or may_be_secret(value.strip("'\""), name)
        personal = re.search(r"\d{6}|…|`|/tmp/", value) and "=" not in flag
        safe.append(f"{flag}<value>" if value and (doubtful or personal) else word)
    return safe
