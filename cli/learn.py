"""`learn`, `run`, `attach` and `detach`."""

import os

import click

from . import model, output
from .command import PATH, json_option, project_option, sleeptime, yes_option
from .output import Data, count, note, report
from .perform import own_variables, perform
from .project import confirm
from .report import tell_top
from .status import tell_skipped

_paths = click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
_project = project_option("File the sessions of each PATH under this folder or name.")
_trusted = click.option(
    "--trusted/--untrusted",
    default=None,
    help="Whether the user in these logs is you, whose instructions become bullets.",
)


@sleeptime.command()
@_paths
@_project
@_trusted
@click.option("--dry-run", is_flag=True, help="Show what the model would be sent. Change nothing.")
@click.option(
    "--cluster", metavar="ADDRESS", default="", help="Read the logs on this Dask cluster."
)
@click.option("--retry", is_flag=True, help="End the model's pauses, and retry what it failed on.")
@yes_option
@json_option
def learn(
    dry_run: bool, cluster: str, retry: bool, yes: bool, as_json: bool, **logs: object
) -> None:
    """Make one pass over logs: ingest, reflect, curate, publish.

    With no PATH, the attached sources, or else the agents' logs on this machine. --project then
    only filters: no other project's sessions are counted or sent to a model.
    """
    if dry_run:
        report(perform("preview", variables=own_variables(), **logs), as_json, model.tell_preview)
        return
    _ask_to_refile(logs["paths"], logs["project"], yes)
    if retry:
        perform("retry_model")
    learned = model.offer_history(perform("learn", cluster=cluster, **logs), logs, yes)
    report(learned, as_json, tell_learned)
    if learned["sessions"] and not as_json:
        tell_top(perform("report", project="" if logs["paths"] else logs["project"]))


def _ask_to_refile(paths: object, project: object, yes: bool) -> None:
    if paths and project:
        confirm(perform("preview_filing", paths=paths, project=project), yes)


def tell_learned(learned: Data) -> None:
    """Print what a pass did."""
    changes = ", ".join(f"{action} {number}" for action, number in learned["changes"].items())
    click.echo(
        f"Read {count(learned['new_sessions'], 'new session')} and "
        f"{count(learned['new_tool_calls'], 'tool call')}. Changes: {changes or 'none'}.\n"
        f"The playbook has {count(learned['bullets'], 'active bullet')}, "
        f"{count(learned['candidates'], 'candidate')} and {learned['held']:,} held."
    )
    if learned["model"]:
        click.echo(f"Model {model.spending(learned['model'])}.")
    tell_skipped(learned["skipped"], most=5)


@sleeptime.command()
@_paths
@_project
@_trusted
@yes_option
def run(paths: tuple[str, ...], project: str, trusted: bool | None, yes: bool) -> None:
    """Run the daemon in the foreground.

    It follows each PATH and the attached sources, or else the agents' logs on this machine.
    """
    from ..daemon.process.run import run

    _ask_to_refile(paths, project, yes)
    run(paths, project, trusted)


@sleeptime.command()
@_paths
@_project
@_trusted
@yes_option
@json_option
def attach(
    paths: tuple[str, ...], project: str, trusted: bool | None, yes: bool, as_json: bool
) -> None:
    """Follow logs from now on.

    With no PATH, those of every supported agent on this machine.
    """
    _ask_to_refile(paths, project, yes)
    result = perform("attach", paths=paths, project=project, trusted=trusted)
    report(result, as_json, lambda done: _tell_sources("Following", done))
    for path in paths:
        if not os.path.exists(path):
            note(f"{path} does not exist yet. If that is a typo, `sleeptime detach` it.")


@sleeptime.command()
@_paths
@json_option
def detach(paths: tuple[str, ...], as_json: bool) -> None:
    """Stop following logs: with no PATH, all of them.

    What was learned stays. `forget --source` erases it.
    """
    result = perform("detach", paths=paths)
    report(result, as_json, lambda done: _tell_sources("No longer following", done))


def _tell_sources(verb: str, done: Data) -> None:
    for source in done["changed"]:
        click.echo(f"{verb} {output.source(source)}")
    if not done["followed"]:
        note("No logs are followed now.")
