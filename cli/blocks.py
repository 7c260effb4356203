"""`block`, and what it shares with `file`."""

import sys
from typing import Any

import click

from .command import (
    as_agent,
    global_option,
    here_option,
    json_option,
    project_option,
    scope,
    sleeptime,
    text_argument,
)
from .output import Data, note, plain, report, when
from .perform import perform, perform_as_agent

_label = click.argument("label")
version_option = click.option("--version", type=click.IntRange(1), help="An earlier version.")


def call(tool: str, *, as_json: bool, **arguments: Any) -> None:
    """Make a system call under an agent's rules, and print what an agent would read."""
    answer = perform_as_agent(tool, arguments)
    report(answer, as_json, lambda text: click.echo(plain(text) or "Nothing."))


def _line(block: Data) -> str:
    marks = [f"{len(block['value']):,} of {block['limit']:,} characters"]
    marks += [block["project"] or "global"]
    marks += ["read-only"] if block["read_only"] else []
    marks += [f"for {', '.join(block['agents'])}"] if block["agents"] else []
    return plain(f"[{block['id']}] {block['label']} ({'; '.join(marks)}) {block['description']}")


def tell(block: Data) -> None:
    """Print a block's or an artifact's metadata."""
    click.echo(_line(block).rstrip())


def show_version(version: int | None, as_json: bool, **which: Any) -> None:
    """Print the value of a block or an artifact."""
    versions = perform("versions", **which)
    if version and version > len(versions):
        raise click.ClickException(f"The last version of {which['label']} is {len(versions)}.")
    chosen = versions[(version or 0) - 1]
    number = f"Version {version or len(versions)} of {len(versions)}"
    note(f"{_line(chosen).rstrip()}\n{number}, {when(chosen['updated'])}, {chosen['author']}")
    value = plain(chosen["value"]) if sys.stdout.isatty() else chosen["value"]
    report(chosen, as_json, lambda _: click.echo(value, nl=not value.endswith("\n")))


@sleeptime.group()
def block() -> None:
    """Memory blocks: what is true now, shared among agents.

    `read`, `append`, `replace` and `rethink` are the agents' calls, under the agents' rules.
    """


@block.command("list")
@project_option("Only this project's and the global ones: a folder or a name.")
@json_option
def list_(project: str, as_json: bool) -> None:
    """List the blocks."""
    if not (found := perform("blocks", project=project)):
        note("No blocks. `sleeptime block set LABEL TEXT` makes one.")
    report(found, as_json, lambda _: list(map(tell, found)))


@block.command("set")
@_label
@text_argument("value", required=False)
@here_option
@global_option
@click.option("--description", help="What belongs in it. Agents and the model go by this.")
@click.option("--limit", type=int, help="The most characters. A new block has 2,000.")
@click.option("--read-only/--writable", default=None, help="A global one starts read-only.")
@click.option("--agent", "agents", metavar="NAME", multiple=True, help="Only for these agents.")
@click.option("--all-agents", is_flag=True, help="For every agent again.")
@json_option
def set_(
    project: str,
    everywhere: bool,
    agents: tuple[str, ...],
    all_agents: bool,
    as_json: bool,
    **fields: Any,
) -> None:
    """Make or change a block. A VALUE of - reads stdin."""
    fields |= {
        "project": scope(project, everywhere),
        "agents": [] if all_agents else agents or None,
    }
    report(perform("set_block", **fields), as_json, tell)


@block.command()
@_label
@here_option
@global_option
@version_option
@json_option
def show(label: str, project: str, everywhere: bool, version: int | None, as_json: bool) -> None:
    """Print a block's value."""
    show_version(version, as_json, label=label, project=scope(project, everywhere))


@block.command()
@_label
@here_option
@global_option
@json_option
def delete(label: str, project: str, everywhere: bool, as_json: bool) -> None:
    """Remove a block. `undo` brings it back."""
    gone = perform("delete_block", label=label, project=scope(project, everywhere))
    report(gone, as_json, lambda _: click.echo(f"Deleted {gone['label']}."))


@block.command()
@click.argument("labels", nargs=-1, type=click.Choice(["recent_work", "preferences", "project"]))
@here_option
@json_option
def keep(labels: tuple[str, ...], project: str, as_json: bool) -> None:
    """Add the standard blocks, which are kept current at sleep time.

    recent_work needs no model. A model, if you have named one, keeps all other writable blocks.
    """
    made = perform("keep_blocks", project=project, labels=labels)
    report(made, as_json, lambda _: list(map(tell, made)))


@block.command()
@click.argument("label", default="")
@as_agent
def read(**arguments: Any) -> None:
    """Print one block or all, as an agent reads them."""
    call("memory_read", **arguments)


@block.command()
@_label
@text_argument("text")
@as_agent
def append(**arguments: Any) -> None:
    """Add a line."""
    call("memory_append", **arguments)


@block.command()
@_label
@text_argument("old")
@text_argument("new")
@as_agent
def replace(**arguments: Any) -> None:
    """Replace some text that occurs once."""
    call("memory_replace", **arguments)


@block.command()
@_label
@text_argument("value")
@click.option("--revision", default="", help="As `block read` shows it.")
@as_agent
def rethink(**arguments: Any) -> None:
    """Rewrite a block that has not changed since you read it."""
    call("memory_rethink", **arguments)
