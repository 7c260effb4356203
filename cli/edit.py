"""`add`, `edit`, `pin`, `approve`, `retire`, `history` and `undo`."""

import os
import sys

import click

from ..client import repository
from . import output
from .command import global_option, here_option, json_option, project_option, scope, sleeptime
from .output import Data, note, report
from .perform import perform

_id = click.argument("id")
_ids = click.argument("ids", nargs=-1, required=True, metavar="ID...")


def _from_top(_context: click.Context, _option: click.Parameter, path: str | None) -> str | None:
    """A folder that exists is found from here. Any other is a path from the repository's top."""
    if path and os.path.isdir(path):
        top = repository.up_to_top(os.path.realpath(path))[-1]
        if os.path.exists(f"{top}/.git"):
            return repository.from_top(os.path.realpath(path))
    return path


_folder = click.option(
    "--folder", callback=_from_top, metavar="PATH", help="Only for this folder of the repository."
)


def _tell(bullet: Data) -> None:
    click.echo(output.line(bullet))


def _decide(operation: str, ids: tuple[str, ...], as_json: bool) -> None:
    bullets = perform(operation, id=ids)
    report(bullets if len(ids) > 1 else bullets[0], as_json, lambda _: list(map(_tell, bullets)))


@sleeptime.command()
@click.argument("text")
@here_option
@global_option
@_folder
@click.option("--section", default="instructions", show_default=True)
@click.option("--pin", "pinned", is_flag=True, help="Pin it too.")
@json_option
def add(
    text: str,
    project: str,
    everywhere: bool,
    folder: str | None,
    section: str,
    pinned: bool,
    as_json: bool,
) -> None:
    """Write a bullet of your own."""
    project = scope(project, everywhere)
    bullet = perform(
        "add", text=text, project=project, section=section, pinned=pinned, folder=folder or ""
    )
    report(bullet, as_json, _tell)
    if bullet["project"]:
        note(output.plain(f"It is in project {bullet['project']}."))


@sleeptime.command()
@_id
@click.argument("text", required=False)
@project_option("Move it to this project: a folder or a name.")
@global_option
@_folder
@click.option("--section", default="", help="Move it to this section.")
@json_option
def edit(
    id: str,
    text: str | None,
    project: str,
    everywhere: bool,
    folder: str | None,
    section: str,
    as_json: bool,
) -> None:
    """Reword or move a bullet. Given only its ID, open it in your editor."""
    if text is None and folder is None and not (project or everywhere or section):
        if not sys.stdin.isatty():
            raise click.UsageError("There is no terminal for an editor. Give the new TEXT.")
        text = click.edit(str(perform("show", id=id)["content"]))
    where = scope(project, everywhere) if project or everywhere else None
    bullet = perform("edit", id=id, text=text, section=section, project=where, folder=folder)
    report(bullet, as_json, _tell)


@sleeptime.command()
@_id
@click.option("--off", is_flag=True, help="Unpin it.")
@json_option
def pin(id: str, off: bool, as_json: bool) -> None:
    """Put a bullet first, and keep jobs from changing it."""
    report(perform("pin", id=id, pinned=not off), as_json, _tell)


@sleeptime.command()
@_ids
@json_option
def approve(ids: tuple[str, ...], as_json: bool) -> None:
    """Make candidate, held or retired bullets active."""
    _decide("approve", ids, as_json)


@sleeptime.command()
@_ids
@json_option
def retire(ids: tuple[str, ...], as_json: bool) -> None:
    """Stop giving bullets to agents."""
    _decide("retire", ids, as_json)


@sleeptime.command()
@click.argument("id", default="")
@click.option("--limit", "-n", type=click.IntRange(1), default=20, show_default=True)
@json_option
def history(id: str, limit: int, as_json: bool) -> None:
    """Show the latest changes to the playbook, or to one item."""
    changes = perform("history", id=id, limit=limit, most=None if as_json else output.DELTAS)
    if not changes:
        note("No changes.")
    report(changes, as_json, lambda _: [click.echo(output.change(each)) for each in changes])


@sleeptime.command()
@click.argument("change", type=int, required=False)
@json_option
def undo(change: int | None, as_json: bool) -> None:
    """Reverse your own latest change, or any by its number in `history`."""
    report(perform("undo", change=change), as_json, lambda done: click.echo(output.change(done)))
