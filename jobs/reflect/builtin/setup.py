"""A step that prepared the ground, after which the same command got past its error."""

import re
from collections.abc import Iterator

from ....playbook.bullet import Section
from ....playbook.evidence import Evidence
from .checks import recognise
from .failure import Failure
from .fixes import REACH, quoted
from .run import Act, Run, portable
from .shell import Command

_PREPARES = re.compile(
    r"(?:\b|_)(?:start|up|install|sync|ci|build|gen|generate|codegen|migrate|init|activate|tidy"
    r"|vendor|download|fetch|setup|bootstrap|seed|prepare|createdb|fmt|format|use|trust|allow"
    r"|docker run|\w+-server|deps|db|pub get|lfs pull|restore|protos?)(?:\b|_)"
    r"|^(?:source|\.|chmod|git pull|open -a) |^cp \S+\.(?:example|sample"
    r"|template|dist) |^(?:(?:ba)?sh \S+|\./\S+|\S+\.sh)$"
)
_GENERATES = re.compile(r"(?:\b|_)(?:gen|generate|codegen|protos?)(?:\b|_)")
"""The only steps that rightly cure a compile error."""


def setup(run: Run) -> Iterator[Evidence]:
    """A row for each failure that one or two set-up commands cleared."""
    for at, act in enumerate(run.acts):
        failure = act.failure
        if failure and act.commands and failure.line and not failure.transient:
            yield from _cleared(run, act, failure, run.acts[at + 1 : at + 1 + REACH])


def _cleared(run: Run, act: Act, failure: Failure, following: list[Act]) -> Iterator[Evidence]:
    # Looking fails for want of a service, too, but a file that is not there yet teaches nothing.
    looked = () if "no such file" in failure.line.lower() else act.commands
    tried = {command.full for command in act.doing or looked}
    done: list[tuple[Command, Act]] = []
    for later in following:
        # Pulling changes the work, but it is also what a rejected push asks for.
        catches_up = "git push" in act.call.text and "git pull" in later.call.text
        if later.edits and not catches_up:
            return
        for command in later.commands:
            if command.full in tried and done:
                past = later.failure and not later.failure.unrunnable and failure.unrunnable
                if (later.clears(failure) or past) and len(done) <= 2:
                    yield from _row(run, act, failure, command, done, later)
                return
            if command.full in tried or command.looks:
                continue
            if _prepares(command, failure) and not run.scratch(command):
                done.append((command, later))
            elif later.worked:
                return
        done = [(command, by) for command, by in done if by.worked]


def _prepares(command: Command, failure: Failure) -> bool:
    if failure.of_work:
        return not failure.report and bool(_GENERATES.search(command.text[:200]))
    if command.words[0] in ("mkdir", "touch"):
        return command.words[-1].removeprefix("./").partition("/")[0] in failure.line
    return bool(_PREPARES.search(command.text[:200]))


def _row(
    run: Run,
    act: Act,
    failure: Failure,
    retried: Command,
    done: list[tuple[Command, Act]],
    end: Act,
) -> Iterator[Evidence]:
    commands = [command.full for command, _ in done]
    if not all(map(portable, commands)):
        return
    check, scratch = recognise(retried), run.scratch(retried)
    name = "a script" if scratch or not portable(retried.name) else f"`{retried.name}`"
    name = f"`{check.runner}`" if check and not scratch else name
    steps = " && ".join(commands)
    bare = f"Run `{steps}` before {name}; otherwise it can fail"
    held = (run.held([c.full], by) for c, by in done)
    yield run.row(
        "setup",
        [command.replace("mkdir -p", "mkdir") for command in commands],
        [act.call, act.result, *(by.call for _, by in done), end.call, end.result],
        f"If {name} fails{quoted(failure)}, run `{steps}` first."
        if quoted(failure)
        else f"{bare}.",
        section=Section.COMMANDS,
        triggers=failure.triggers,
        commands=commands,
        held=next(filter(None, held), ""),
        bare=f"{bare}.",
        doubtful="yes" if scratch else "",
    )
