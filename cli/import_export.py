"""`import` and `export`."""

from pathlib import Path
from typing import BinaryIO

import click

from ..client.wire import RefusedError
from ..playbook.errors import UserError
from .command import global_option, json_option, project_option, scope, sleeptime, yes_option
from .output import Data, agreed, count, note, plain, report
from .perform import perform

LIMIT = 100 << 20
_FORMATS = {".md": "markdown", ".mdc": "markdown", ".txt": "ace"}


@sleeptime.command("import")
@click.argument("file", type=click.File("rb"))
@project_option("A folder or a name. Default: the current folder's project.")
@global_option
@json_option
def import_(file: BinaryIO, project: str, everywhere: bool, as_json: bool) -> None:
    """Add the bullets of an ACE playbook, a skillbook, a Markdown list or an export.

    From a Letta agent file, add the memory blocks.
    """
    where = scope(project, everywhere) if project or everywhere else None
    try:
        if len(data := file.read(LIMIT + 1)) > LIMIT:
            raise UserError(f"It is larger than {LIMIT >> 20} MiB. Split it.")
        text, origin = data.decode("utf-8-sig"), str(Path(file.name).absolute())
        done = perform("import", text=text, project=where, here=str(Path.cwd()), file=origin)
    except UnicodeDecodeError as error:
        raise UserError(f"{file.name} is not UTF-8 text. Save it as UTF-8.") from error
    except (UserError, RefusedError) as error:
        raise UserError(f"Cannot import {file.name}. {error}") from error
    report(done, as_json, _tell)


def _tell(done: Data) -> None:
    names = ", ".join(plain(name or "every project") for name in done["projects"])
    known = f" Already there: {done['known']:,}." if done["known"] else ""
    click.echo(
        f"Imported {count(done['imported'], done['kind'])}{names and f' into {names}'}.{known}"
    )
    for text in done["skipped"]:
        note(f"Skipped. {text}")


@sleeptime.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@project_option("Only this project: a folder or a name.")
@click.option(
    "--format",
    type=click.Choice(["json", "ace", "markdown", "skillbook"]),
    help="Default: markdown for FILE.md, ace for FILE.txt, and otherwise json, the fullest.",
)
@yes_option
@json_option
def export(file: str, project: str, format: str | None, yes: bool, as_json: bool) -> None:
    """Write the playbook to a file, or print it."""
    path = Path(file)
    format = format or ("json" if as_json else _FORMATS.get(path.suffix.lower(), "json"))
    data = perform("export", format=format, project=project).encode()
    if file == "-":
        click.echo(data, nl=False)
    elif path.is_file() and path.stat().st_size and not agreed(f"Replace {file}?", yes):
        raise UserError(f"{file} exists. Name another file, or replace it with --yes.")
    else:
        path.write_bytes(data)
        report({"file": file, "format": format}, as_json, lambda _: note(f"Wrote {file}."))
