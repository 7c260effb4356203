"""`context`, `search` and `tools`."""

import json
from typing import Any

import click

from .blocks import call
from .command import as_agent, json_option, sleeptime, text_argument
from .output import Data, note, plain, report
from .perform import perform_as_agent


def _names(_context: click.Context, _option: click.Parameter, given: str | None) -> Any:
    return given.split(",") if given else None


def tools_option(default: str) -> Any:
    """`--tools a,b`, as a list or None."""
    return click.option(
        "--tools",
        metavar="NAMES",
        callback=_names,
        help=f"Tools or groups of them, separated by commas, or `all`. {default}",
    )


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
    total = f"{'total':<9}{context['tokens']:>8,} of {context['budget']:,} tokens"
    note("\n".join(["", *rows, total]))
    if context["left_out"]:
        note(plain(f"Left out for lack of room: {', '.join(context['left_out'])}."))


@sleeptime.command()
@text_argument("query")
@click.option("--role", type=click.Choice(["all", "user", "agent", "tool"]), default="all")
@click.option("--limit", "-n", type=click.IntRange(1, 50), default=10, show_default=True)
@click.option("--user", metavar="ID", default="", help="Only this person's sessions.")
@as_agent
def search(user: str, **arguments: Any) -> None:
    """Search a project's past sessions for words and "phrases", latest first."""
    call("conversation_search", user=user, history="own" if user else "all", **arguments)


@sleeptime.command()
@tools_option("Default: those that `Client` offers.")
@json_option
def tools(tools: list[str] | None, as_json: bool) -> None:
    """Print the agents' tools in function-calling form."""
    click.echo(
        json.dumps(perform_as_agent("tools", {"tools": tools}), indent=None if as_json else 2)
    )
