"""What came after a failed command: the retry that got past its error, and what was done first."""

from collections.abc import Sequence
from typing import NamedTuple

from ..shell import Command
from . import commands
from .actions import Action
from .causes import Cause

CURE_REACH, EDIT_REACH = 12, 40
"""How many calls after a failure its cure may come, and the success that an edit brought."""


class Retry(NamedTuple):
    """The first later command that did a failed one's job without its error."""

    action: Action
    command: Command
    steps: Sequence[Command]
    """The commands in between that did more than read."""
    edited: bool = False


def find_retry(
    action: Action, failed: Command, cause: Cause, following: Sequence[Action]
) -> Retry | None:
    """Follow one command of a failed call through the calls after it."""
    steps, edited = list[Command](), False
    lints = commands.purpose(commands.name(failed)) in ("lint", "check", "format")
    for distance, later in enumerate(following):
        if later.call.seq < action.result.seq:
            continue  # it was made before the failure was seen
        same_error = any(each.key == cause.key for each in later.causes)
        # Tests that now run, and fail, are past an error that kept them from running.
        got_past = later.worked or (later.ran_tests and not action.ran_tests and not same_error)
        for command in later.commands if later.call.shell == action.call.shell else ():
            fixes = commands.fixes_style(command) and not commands.fixes_style(failed)
            if lints and fixes and got_past and not edited:
                return Retry(later, failed, [command])  # agents seldom lint again after an auto-fix
            if commands.same_job(failed, command):
                # After a step or with a variable, the same words may get as far as another error.
                unchanged = (command.wrapper, command.words) == (failed.wrapper, failed.words)
                if got_past or (later.causes and not same_error and unchanged):
                    near = edited or distance < CURE_REACH
                    return Retry(later, command, steps[-4:], edited) if near else None
                steps = [] if same_error else steps
            elif commands.edits(command):
                edited |= commands.name(command) != commands.name(failed)
            elif later.call.shell and not later.failed and command not in action.commands:
                steps += [command] if command.env or not commands.reads(command) else []
        edited |= later.edits
    return None
