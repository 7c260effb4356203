"""`token`."""

import click

from ..client.repository import folder_or_name
from .command import json_option, sleeptime
from .output import Data, note, report, when
from .perform import perform


@sleeptime.group()
def token() -> None:
    """Manage the tokens with which other hosts reach this daemon."""


@token.command()
@click.argument("name")
@click.option(
    "--scope",
    type=click.Choice(["read", "write", "admin"]),
    default="read",
    show_default=True,
    help="read recalls; write also records, votes and proposes; admin also edits and forgets.",
)
@click.option(
    "--project",
    "-p",
    "projects",
    metavar="P",
    multiple=True,
    help="Only for this project: a folder or a name. Repeat it for more. Default: all.",
)
@json_option
def create(name: str, scope: str, projects: tuple[str, ...], as_json: bool) -> None:
    """Make a token and print it, this once."""
    issued = perform(
        "create_token", name=name, scope=scope, projects=list(map(folder_or_name, projects))
    )
    report(issued, as_json, lambda _: click.echo(issued["token"]))
    note(f"Give this {scope} token to its user as SLEEPTIME_TOKEN. It cannot be shown again.")


@token.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the tokens' names, scopes and projects."""
    report(perform("list_tokens"), as_json, _tell)


def _tell(grants: list[Data]) -> None:
    for grant in grants:
        reach = ", ".join(grant["projects"]) or "all projects"
        click.echo(f"{grant['scope']:<5}  {when(grant['created'])}  {grant['name']}  ({reach})")
    if not grants:
        note("No tokens. `sleeptime token create NAME` makes one.")


@token.command()
@click.argument("name")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """Refuse a token from now on."""
    report(perform("revoke_token", name=name), as_json, lambda _: click.echo(f"Revoked {name}."))
