"""`project`."""

import click

from ..client.repository import folder_or_name
from .command import json_option, sleeptime, yes_option
from .output import Data, agreed, count, note, plain, report
from .perform import perform

_dry_run = click.option("--dry-run", is_flag=True, help="Show what would move. Change nothing.")


@sleeptime.group()
def project() -> None:
    """List projects, and move work from one to another."""


@project.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the projects, with their other names."""
    report(perform("list_projects"), as_json, _tell_projects)


@project.command()
@click.argument("name", metavar="FROM")
@click.argument("into", metavar="INTO")
@_dry_run
@yes_option
@json_option
def merge(name: str, into: str, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Make one project part of another, or rename it.

    Each is a folder or a name. `undo` takes it back.
    """
    names = {"name": folder_or_name(name), "into": folder_or_name(into)}
    _refile("merge_projects", names, dry_run, yes, as_json)


@project.command()
@click.argument("name", metavar="P")
@_dry_run
@yes_option
@json_option
def split(name: str, dry_run: bool, yes: bool, as_json: bool) -> None:
    """File a project's sessions by their own repositories again.

    `undo` takes it back.
    """
    _refile("split_project", {"name": folder_or_name(name)}, dry_run, yes, as_json)


def confirm(planned: Data, yes: bool) -> None:
    """Show what would move, if anything, and stop unless the user agrees."""
    if planned["transfers"]:
        note(_moves(planned))
        if not agreed("Go ahead? `sleeptime undo` takes it back.", yes):
            raise click.ClickException("Nothing was changed. With --yes, it goes ahead unasked.")


def _refile(operation: str, names: Data, dry_run: bool, yes: bool, as_json: bool) -> None:
    planned = perform(operation, dry_run=True, **names)
    if dry_run or not planned["transfers"]:
        report(planned, as_json, lambda _: click.echo(_moves(planned)))
        return
    confirm(planned, yes)
    done = perform(operation, **names)
    report(
        done, as_json, lambda _: click.echo(f"Done. `sleeptime undo {done['change']}` goes back.")
    )


def _moves(planned: Data) -> str:
    lines = [
        f"  {count(each['sessions'], 'session')} and {count(each['bullets'], 'bullet')} "
        f"from {each['before']} to {each['after']}"
        for each in planned["transfers"]
    ]
    if planned["left"]:
        lines.append(f"These stay behind, as their labels are taken: {', '.join(planned['left'])}.")
    return plain("\n".join(["This moves:", *lines])) if lines else "There is nothing to move."


def _tell_projects(projects: list[Data]) -> None:
    for each in projects:
        sizes = f"{count(each['sessions'], 'session')}, {count(each['bullets'], 'active bullet')}"
        click.echo(f"{click.style(plain(each['name']), bold=True)}  {sizes}")
        for alias in each["aliases"]:
            click.echo(f"  also {plain(alias)}")
        if each["stranded"]:
            click.echo(f"  stranded: {plain(each['stranded'])}")
    if not projects:
        note("No projects yet. `sleeptime learn` reads agents' logs.")
