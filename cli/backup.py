"""`backup` and `restore`."""

from pathlib import Path

import click

from ..client.places import state
from ..playbook.errors import Damaged
from .command import PATH, json_option, sleeptime, yes_option
from .output import agreed, report
from .perform import perform


@sleeptime.command()
@click.argument("file", type=PATH, required=False)
@json_option
def backup(file: str | None, as_json: bool) -> None:
    """Copy the whole database: by default into the state folder, where `forget` reaches it."""
    report({"path": perform("backup", path=file or "")}, as_json, lambda to: click.echo(to["path"]))


@sleeptime.command()
@click.argument(
    "file", type=click.Path(exists=True, dir_okay=False, resolve_path=True), required=False
)
@yes_option
@json_option
def restore(file: str | None, yes: bool, as_json: bool) -> None:
    """Go back to a backup: by default, the newest. What was forgotten stays forgotten."""
    from filelock import FileLock

    from ..store import backups, damage

    file = file or next(map(str, damage.list_backups(Path(state()))), None)
    if file is None:
        raise click.ClickException(f"There is no backup in {state('backups')}. Name one.")
    if not agreed(f"Replace the database with {file}?", yes):
        raise click.ClickException("Nothing was restored. `--yes` goes ahead without asking.")
    try:
        perform("restore", path=file)
    except Damaged:
        with FileLock(state("store.lock")):  # a service keeps trying to start meanwhile
            backups.recover(Path(state("live.duckdb")), Path(file))
        perform("status")  # opening it carries out the tombstones that the backup missed
    report({"path": file}, as_json, lambda _: click.echo(f"Restored {file}."))
