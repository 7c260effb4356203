"""A session as the calls that ran, each with its commands, its folder and its errors."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ....playbook.trace import Ending, Event, Session, Trace, steps
from ..shell import Command, leaves_project, parse
from . import commands
from .causes import CUT_OFF, DENIED, Cause, causes, reports_tests

_EDITOR = re.compile(
    r"(?i)edit|(?<!todo)write(?!_stdin)|patch|replace|create_file|^(?:task|agent)$"
)
_HOME = re.compile(r"/(?<![\w.]/)(?:Users|home)/[^/\s]+")
"""It starts with a fixed sign, which `re` finds far faster than it tries a lookbehind."""


class Action(Struct, frozen=True, dict=True):
    """A call and its result."""

    call: Event
    result: Event
    commands: tuple[Command, ...]
    """A shell call's commands. Another tool's call is one: `Tool --argument=value`."""
    folders: tuple[str, ...]
    """Where each command ran, from the session's folder."""
    start: str
    """The folder that an earlier call left the shell in."""
    causes: tuple[Cause, ...]

    @property
    def failed(self) -> bool:
        """Whether it failed, by its exit code or by its output."""
        return self.result.ending is Ending.FAILED or bool(self.causes)

    @cached_property
    def worked(self) -> bool:
        """Whether it surely worked. A call that silences its errors shows nothing either way."""
        silenced = self.call.shell and re.search(r"\|\||2> ?/dev/null", self.call.text)
        return not (self.failed or silenced)

    @cached_property
    def ran_tests(self) -> bool:
        """Whether tests ran, even if some failed."""
        return reports_tests(self.result.text)

    @property
    def edits(self) -> bool:
        """Whether it changed the code."""
        if self.call.shell:
            return any(map(commands.edits, self.commands))
        return not self.failed and bool(_EDITOR.search(self.call.tool))


def actions(trace: Trace) -> Iterator[Action]:
    """The calls that ran, or that a hook or policy denied. Those that a person stopped are not."""
    session, start, scratch = trace.session, "", set[str]()
    for step in steps(trace.events):
        call, result = step.call, step.result
        if result.ending is Ending.DECLINED and DENIED.search(result.text[:300]):
            result = replace(result, ending=Ending.FAILED)
        if not ((failed := result.ending is Ending.FAILED) or step.worked):
            continue
        run = parse(portable(call.text, session)) if call.shell else (_as_command(call),)
        scratch.update(posixpath.basename(path) for path in _written(call, run))
        run = tuple(_generic(command, scratch) for command in run if not command.nested)
        found: list[Cause] = []
        if output := result.text if failed else _hidden_errors(call, run, result.text):
            words = [word for command in run for word in command.words[1:]]
            programs = [command.words[0] for command in run]
            found = causes(portable(output, session), programs, words, failed=failed)
        folders = list(_folders(run, start, result.text))
        yield Action(call, result, run, tuple(folders[:-1]), start, tuple(found))
        # Of the supported agents, only Claude Code's shell stays where a call leaves it.
        if session.agent == "claude" and not leaves_project(folders[-1]):
            start = folders[-1]


def portable(text: str, session: Session) -> str:
    """A text without this checkout's and this user's folder."""
    folder = session.folder.rstrip("/")
    if len(folder) > 1 and folder in text:
        text = re.sub(rf"(?<=cd )([\"']?){re.escape(folder)}(?![\w.-])", r"\1$TOP", text)
        text = re.sub(rf"{re.escape(folder)}(?![\w.-])", ".", text.replace(f"{folder}/", ""))
    return _HOME.sub("~", text)


def _written(call: Event, run: tuple[Command, ...]) -> list[str]:
    if call.shell:
        return [path for command in run for path in command.writes]
    whole = re.search(r"(?i)write|create", call.tool) or "*** Add File" in call.text
    return re.findall(r'(?:[pP]ath": ?"|Add File: )([^"\s\\]+)', call.text) if whole else []


def _generic(command: Command, scratch: set[str]) -> Command:
    """A command without the name of a script that the session wrote for itself."""
    *runner, script = commands.name(command).split()
    if posixpath.basename(script) not in scratch or "." not in script:
        return command
    rest = command.words[len(runner) + 1 :]
    return replace(command, words=(*(runner or ["sh"]), "'…'", *rest))


def _hidden_errors(call: Event, run: tuple[Command, ...], output: str) -> str:
    """The part of an output that may show a failure although the exit code was 0."""
    doing = [command for command in run if not commands.reads(command)]
    piped = doing and (doing[-1] is not run[-1] or len(doing) > 1)
    if not call.shell or piped or (doing and output.count("\n") < 5) or CUT_OFF.match(output):
        return output if call.shell else ""
    # A file that is read may say anything, so only the shell's and the programs' own lines count.
    signed = tuple(f"{name}: " for name in ("bash", "zsh", "sh", *(c.words[0] for c in run)))
    own = (*signed, "(eval):", "zsh:", "/bin/bash: ", "error: unexpected argument")
    return "\n".join(line for line in output.splitlines() if line.startswith(own))


def _folders(run: tuple[Command, ...], folder: str, output: str) -> Iterator[str]:
    """The folder before each command, and then the one after the last."""
    for command in run:
        yield folder
        if command.words[0] == "cd" and not re.search(r"\bcd:", output):
            target = command.words[-1].strip("'\"") if command.words[1:] else "~"
            base = "" if target.startswith(("$", "~")) else folder
            folder = posixpath.normpath(posixpath.join(base, target.replace("$TOP", ".")))
            folder = "" if folder == "." else folder
    yield folder


def _as_command(call: Event) -> Command:
    """A tool's call in the shape of a command, so that one comparison serves both."""
    try:
        arguments: dict[str, Any] = {**json.loads(call.text)}
    except (ValueError, TypeError, RecursionError):
        arguments = {}
    words = [call.tool or "tool"]
    for key, value in sorted(arguments.items()):
        if re.fullmatch(r"[A-Za-z]\w{0,40}", key):
            words += [f"--{key}", "'" + str(value)[:200].replace("'", " ") + "'"]
    return Command(tuple(words))
