"""`context`, `search` and `tools`."""

import json
from typing import Any

import click

from .blocks import as_agent, call, text_argument
from .command import json_option, note, perform_as_agent, report, sleeptime
from .output import Data, plain


@sleeptime.command()
@click.option("--budget", type=click.IntRange(0), metavar="TOKENS", help="Default: 16,000.")
@click.option("--system", default="", help="Your own system prompt.")
@click.option("--tools/--no-tools", default=True, help="Whether to count the tools' schemas.")
@as_agent
def context(as_json: bool, **arguments: Any) -> None:
    """Print an agent's kernel context, and the tokens that each part takes."""
    report(perform_as_agent("context", arguments), as_json, _tell)


def _tell(context: Data) -> None:
    click.echo(plain(context["text"]))
    rows = [f"{part['name']:<9}{part['tokens']:>8,}" for part in context["parts"]]
    note(
        "\n".join(
            ["", *rows, f"{'total':<9}{context['tokens']:>8,} of {context['budget']:,} tokens"]
        )
    )
    if context["left_out"]:
        note(plain(f"Left out for lack of room: {', '.join(context['left_out'])}."))


@sleeptime.command()
@text_argument("query")
@click.option("--role", type=click.Choice(["all", "user", "agent", "tool"]), default="all")
@click.option("--limit", "-n", type=click.IntRange(1, 50), default=10, show_default=True)
@as_agent
def search(**arguments: Any) -> None:
    """Search a project's past sessions for words and "phrases", latest first."""
    call("conversation_search", **arguments)


@sleeptime.command()
@json_option
def tools(as_json: bool) -> None:
    """Print the agents' tools in function-calling form."""
    click.echo(json.dumps(perform_as_agent("tools", {}), indent=None if as_json else 2))
