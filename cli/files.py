"""`file`."""

import os
from typing import Any

import click

from .blocks import call, show_version, tell, version_option
from .command import as_agent, here_option, json_option, sleeptime, text_argument
from .output import Data, count, note, plain, report
from .perform import perform

_name = click.argument("name")
_paths = click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False))


@sleeptime.group()
def file() -> None:
    """Files that agents can search and open, and artifacts that they edit.

    `open`, `close`, `grep`, `search`, `create` and `edit` are the agents' calls, under their rules.
    """


def _summary(library: Data) -> None:
    for path in library["attached"]:
        click.echo(f"Attached: {plain(path)}")
    click.echo(f"Agents can reach {count(len(library['files']), 'file')}.")
    for each in library["skipped"][:20]:
        note(plain(f"Skipped {each['path']}: {each['reason']}."))
    if (more := len(library["skipped"]) - 20) > 0:
        note(f"Skipped {more:,} more, which `sleeptime file list --json` names.")


@file.command()
@_paths
@here_option
@json_option
def attach(paths: tuple[str, ...], project: str, as_json: bool) -> None:
    """Give agents some text, source, Markdown or PDF files, or folders of them."""
    library = perform("attach_files", paths=list(map(os.path.abspath, paths)), project=project)
    report(library, as_json, _summary)


@file.command()
@_paths
@here_option
@json_option
def detach(paths: tuple[str, ...], project: str, as_json: bool) -> None:
    """Take them away again."""
    library = perform("detach_files", paths=list(map(os.path.abspath, paths)), project=project)
    report(library, as_json, _summary)


@file.command("list")
@here_option
@json_option
def list_(project: str, as_json: bool) -> None:
    """Bring the index up to date, and list the files and artifacts."""
    library = perform("library", project=project)
    for each in () if as_json else library["files"]:
        kind = "artifact, " if each["artifact"] else ""
        click.echo(f"{plain(each['name'])} ({kind}{count(each['lines'], 'line')})")
    report(library, as_json, _summary)


@file.command()
@_name
@text_argument("text")
@here_option
@json_option
def write(name: str, text: str, project: str, as_json: bool) -> None:
    """Make or overwrite an artifact yourself. A TEXT of - reads stdin."""
    report(
        perform("set_block", label=name, value=text, project=project, artifact=True), as_json, tell
    )


@file.command()
@_name
@here_option
@version_option
@json_option
def show(name: str, project: str, version: int | None, as_json: bool) -> None:
    """Print an artifact."""
    show_version(version, as_json, label=name, project=project, artifact=True)


@file.command()
@_name
@here_option
@json_option
def delete(name: str, project: str, as_json: bool) -> None:
    """Remove an artifact. `undo` brings it back."""
    gone = perform("delete_block", label=name, project=project, artifact=True)
    report(gone, as_json, lambda _: click.echo(f"Deleted {gone['label']}."))


@file.command("open")
@_name
@click.option("--line", type=click.IntRange(1), default=1, help="The first line to show.")
@as_agent
def open_(**arguments: Any) -> None:
    """Show a window of a file, and keep it in the context."""
    call("open", **arguments)


@file.command()
@_name
@as_agent
def close(**arguments: Any) -> None:
    """Take a file out of the context."""
    call("close", **arguments)


@file.command()
@text_argument("pattern")
@click.argument("under", default="")
@as_agent
def grep(**arguments: Any) -> None:
    """Find the lines that match an RE2 pattern, in the files whose names start with UNDER."""
    call("grep", **arguments)


@file.command()
@text_argument("query")
@click.option("--limit", "-n", type=click.IntRange(1, 50), default=5, show_default=True)
@as_agent
def search(**arguments: Any) -> None:
    """Find passages by meaning."""
    call("search_files", **arguments)


@file.command()
@_name
@text_argument("text")
@as_agent
def create(**arguments: Any) -> None:
    """Create an artifact."""
    call("artifact_create", **arguments)


@file.command()
@_name
@text_argument("old")
@text_argument("new")
@as_agent
def edit(**arguments: Any) -> None:
    """Replace some text in an artifact. With an empty OLD, add NEW at the end."""
    call("artifact_edit", **arguments)
