"""A session as the calls that ran, each with its commands and its errors."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ....playbook.trace import Ending, Event, Session, Trace, steps
from ..shell import Command, leaves_project, parse
from . import commands
from .causes import CUT_OFF, DENIED, Cause, causes, reports_tests

_EDITOR = re.compile(r"(?i)edit|(?<!todo)write(?!_stdin)|patch|replace|create_file|^(task|agent)$")
_WRITTEN = re.compile(r'(?:> ?|Add File: |[pP]ath": ?")(?:[^\s"]*/)?([\w-]+\.(?:py|sh|m?js|ts))\b')
_HOME = re.compile(r"/(?<![\w.]/)(?:Users|home)/[^/\s]+")


class Action(Struct, frozen=True):
    """A call and its result."""

    call: Event
    result: Event
    commands: Sequence[Command]
    """A shell call's commands. Another tool's call is one: `Tool --argument value`."""
    causes: Sequence[Cause]
    failed: bool
    """By its exit code or by its output."""
    worked: bool
    """A call that silences its errors has neither failed nor worked."""
    ran_tests: bool
    edits: bool


def actions(trace: Trace) -> Iterator[Action]:
    """The calls that ran, or that a hook or policy denied. Those that a person stopped are not."""
    session, start, scratch = trace.session, "", set[str]()
    for step in steps(trace.events):
        call, output = step.call, step.result.text
        denied = step.result.ending is Ending.DECLINED and bool(DENIED.search(output[:300]))
        if not ((failed := denied or step.result.ending is Ending.FAILED) or step.worked):
            continue
        if call.shell or re.search(r"(?i)write|create|patch", call.tool):
            scratch.update(_WRITTEN.findall(call.text))
        run, folder = list[Command](), start
        for command in parse(_portable(call.text, session)) if call.shell else [_as_command(call)]:
            if not command.nested:
                run.append(replace(_unnamed(command, scratch), folder=folder))
                if command.words[0] == "cd" and not re.search(r"\bcd:", output):
                    folder = _entered(folder, command)
        # Of the supported agents, only Claude Code's shell stays where a call leaves it.
        start = folder if session.agent == "claude" and not leaves_project(folder) else start
        errors = output if failed else _hidden_errors(run, output) if call.shell else ""
        found = causes(_portable(errors, session), run, failed=failed) if errors else []
        failed = failed or bool(found)
        worked = not (failed or (call.shell and re.search(r"\|\||2> ?/dev/null", call.text)))
        edits = not (call.shell or failed) and bool(_EDITOR.search(call.tool))
        yield Action(call, step.result, run, found, failed, worked, reports_tests(output), edits)


def _portable(text: str, session: Session) -> str:
    """A text without this checkout's and this user's folder."""
    folder = session.folder.rstrip("/")
    if len(folder) > 1 and folder in text:
        text = re.sub(rf"(?<=cd )([\"']?){re.escape(folder)}(?![\w.-])", r"\1$TOP", text)
        text = re.sub(rf"{re.escape(folder)}(?![\w.-])", ".", text.replace(f"{folder}/", ""))
    return _HOME.sub("~", text)


def _unnamed(command: Command, scratch: set[str]) -> Command:
    """A command without the name of a script that the session wrote for itself."""
    for place, word in enumerate(commands.name(command).split()):
        if posixpath.basename(word) in scratch:
            runner = command.words[:place] or ("sh",)
            return replace(command, words=(*runner, "'…'", *command.words[place + 1 :]))
    return command


def _entered(folder: str, cd: Command) -> str:
    target = cd.words[-1].strip("'\"") if cd.words[1:] else "~"
    base = "" if target.startswith(("$", "~")) else folder
    path = posixpath.normpath(posixpath.join(base, target.replace("$TOP", ".")))
    return "" if path == "." else path


def _hidden_errors(run: Sequence[Command], output: str) -> str:
    """The part of an output that may show a failure although the exit code was 0."""
    doing = [command for command in run if not commands.reads(command)]
    if (doing and (doing != run[-1:] or output.count("\n") < 5)) or CUT_OFF.match(output):
        return output
    # A file that is read may say anything, so only the shell's and the programs' own lines count.
    signed = (f"{name}: " for name in ("bash", "/bin/bash", "sh", *(c.words[0] for c in run)))
    own = (*signed, "(eval):", "zsh:", "error: unexpected argument")
    return "\n".join(line for line in output.splitlines() if line.startswith(own))


def _as_command(call: Event) -> Command:
    """A tool's call in the shape of a command, so that one comparison serves both."""
    try:
        arguments: dict[str, Any] = {**json.loads(call.text)}
    except (ValueError, TypeError, RecursionError):
        arguments = {}
    words = [call.tool or "tool"]
    for key in sorted(filter(re.compile(r"[A-Za-z]\w{0,40}").fullmatch, arguments)):
        words += [f"--{key}", "'" + str(arguments[key])[:200].replace("'", " ") + "'"]
    return Command(tuple(words))
