"""What came after a failed command: the retry that got past its error, and what was done first."""

from collections.abc import Sequence

from msgspec import Struct

from ..shell import Command
from . import commands
from .actions import Action
from .causes import Cause

CURE_REACH, EDIT_REACH = 12, 40
"""How many calls after a failure its cure may come, and the success that an edit brought."""


class Retry(Struct, frozen=True):
    """The first later command that did a failed one's job without its error."""

    action: Action
    command: Command
    folder: str
    steps: Sequence[Command]
    """The commands in between that did more than read."""
    edited: bool = False
    """The code was changed in between."""
    late: bool = False
    """So much happened in between that nothing can be credited."""


def find_retry(
    action: Action, failed: Command, cause: Cause, following: Sequence[Action]
) -> Retry | None:
    """Follow one command of a failed call through the calls after it."""
    steps: list[Command] = []
    edited = False
    is_linter = commands.purpose(commands.name(failed)) in ("lint", "check", "format")
    is_linter = is_linter and not commands.fixes_style(failed)
    for distance, later in enumerate(following):
        if later.call.seq < action.result.seq:
            continue  # it was made before the failure was seen
        same_error = any(each.key == cause.key for each in later.causes)
        # Tests that now run, and fail, are past an error that kept them from running.
        got_past = later.worked or (later.ran_tests and not action.ran_tests and not same_error)
        comparable = later.commands if later.call.shell == action.call.shell else ()
        for command, folder in zip(comparable, later.folders, strict=False):
            if is_linter and got_past and not edited and commands.fixes_style(command):
                # Agents seldom run a linter again after its auto-fix.
                return Retry(later, failed, folder, [command])
            if commands.same_job(failed, command):
                # After a step, the very same command may get as far as another error.
                if got_past or (later.causes and not same_error and command.full == failed.full):
                    return Retry(later, command, folder, steps, edited, distance >= CURE_REACH)
                if same_error:
                    steps = []  # they did not help
            elif commands.edits(command):
                edited = edited or commands.name(command) != commands.name(failed)
            elif later.call.shell and not later.failed and command not in action.commands:
                steps += [command] if command.env or not commands.reads(command) else []
        edited = edited or (later.edits and not later.call.shell)
    return None
