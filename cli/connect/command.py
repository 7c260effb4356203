"""`connect` and `disconnect`. They write here, not in the daemon, whose sandbox may forbid it."""

from collections.abc import Callable
from typing import Any

import click

from ..command import json_option, project_option, sleeptime, yes_option
from ..output import agreed, note, report

_AGENTS = ("claude", "codex", "copilot", "gemini", "opencode")
_agent = click.argument("agent", type=click.Choice(_AGENTS), required=False)
_file = click.option(
    "--file",
    type=click.Path(dir_okay=False, readable=False),
    help="Instead of an agent: AGENTS.md, CLAUDE.md or a rules file.",
)


@sleeptime.command()
@_agent
@_file
@project_option("With --file: whose playbook. Default: the project that the file is in.")
@yes_option
@json_option
def connect(agent: str | None, file: str | None, project: str, yes: bool, as_json: bool) -> None:
    """Give an agent the playbook, and follow its logs.

    For an agent without hooks, --file keeps the playbook in a section of a file that it reads.
    """
    from . import plans

    if project and not file:
        raise click.UsageError("--project goes with --file.")
    _carry_out(agent, file, plans.connect, lambda path: plans.manage(path, project), yes, as_json)


@sleeptime.command()
@_agent
@_file
@yes_option
@json_option
def disconnect(agent: str | None, file: str | None, yes: bool, as_json: bool) -> None:
    """Reverse `connect`. What was learned stays."""
    from . import plans

    _carry_out(agent, file, plans.disconnect, plans.release, yes, as_json)


def _carry_out(
    agent: str | None,
    file: str | None,
    for_agent: Callable[[str], Any],
    for_file: Callable[[str], Any],
    yes: bool,
    as_json: bool,
) -> None:
    if bool(agent) == bool(file):
        raise click.UsageError(f"Name either an agent ({', '.join(_AGENTS)}) or a --file.")

    def planned() -> Any:
        return for_file(file) if file else for_agent(agent or "")

    plan = planned()
    plan.show(err=as_json)
    if plan.changes:
        if not agreed("Make these changes?", yes):
            raise click.ClickException("Nothing was changed. --yes makes these changes unasked.")
        # A running agent may have saved its settings while the question stood.
        (plan if yes else planned()).apply()
    result = {"changed": bool(plan.changes), "changes": plan.changes, "notes": plan.notes}
    report(result, as_json, lambda _: click.echo("Done." if plan.changes else "Nothing to change."))
    for text in plan.notes:
        note(text)
