"""`recall`, `list` and `show`."""

import json
import sys
from datetime import datetime
from textwrap import indent

import click

from . import output
from .command import here_option, json_option, project_option, sleeptime
from .output import Data, count, note, plain, report
from .perform import perform, perform_as_agent, perform_for_json

_STATUSES = ("active", "candidate", "held", "retired")
LISTED = 1000


@sleeptime.command()
@click.argument("query", nargs=-1)
@here_option
@click.option("--budget", type=click.IntRange(0), metavar="TOKENS", help="The most to return.")
@json_option
def recall(query: tuple[str, ...], project: str, budget: int | None, as_json: bool) -> None:
    """Show what an agent would get for a prompt or, with no QUERY, at session start."""
    found = perform_as_agent(
        "recall", {"query": " ".join(query), "project": project, "budget": budget}
    )
    if found.get("notice"):
        note(plain(found["notice"]))
    if not found["bullets"]:
        within = "" if budget is None else f" within {count(budget, 'token')}"
        nothing = f"Nothing to recall in project {found['project']}{within}."
        note(f"{nothing} `sleeptime list` shows all projects.")
    report(found["bullets"], as_json, lambda bullets: bullets and click.echo(plain(found["text"])))


@sleeptime.command("list")
@click.option("--all", "everything", is_flag=True, help="Also candidate, held and retired ones.")
@click.option("--status", type=click.Choice(_STATUSES), default="active", help="Only these.")
@project_option("Only this project's: a folder or a name.")
@click.option(
    "--at", type=datetime.fromisoformat, metavar="TIME", help="As of an ISO date or time."
)
@click.option(
    "--limit",
    type=click.IntRange(0, 10**8),
    metavar="N",
    help=f"Only the newest N, or with 0 all. Default: {LISTED:,} on a terminal, else all.",
)
@json_option
def list_(
    everything: bool,
    status: str,
    project: str,
    at: datetime | None,
    limit: int | None,
    as_json: bool,
) -> None:
    """List the active bullets of all projects."""
    chosen = {"statuses": _STATUSES if everything else [status], "project": project}
    none = "No bullets." if everything else f"No {status} bullets. `--all` shows every status."
    if limit is None:
        limit = LISTED if sys.stdout.isatty() and not as_json else 0
    if at or limit:
        # One more than the limit tells whether any are left out.
        found = perform("list", **chosen, moment=at and at.timestamp(), limit=limit and limit + 1)
    else:
        encoded = perform_for_json("list_json", chosen)
        if as_json and encoded != b"[]" and not sys.stdout.isatty():
            sys.stdout.buffer.writelines([encoded, b"\n"])  # decoding it would take as long again
            return
        found = json.loads(encoded)
    bullets = found[-limit:]
    report(bullets, as_json, lambda _: bullets and click.echo(output.playbook(bullets)))
    if not bullets:
        note(none)
    elif len(found) > len(bullets):
        note(f"These are only the newest {count(limit, 'bullet')}. `--limit 0` lists them all.")


@sleeptime.command()
@click.argument("id")
@json_option
def show(id: str, as_json: bool) -> None:
    """Show one bullet with its evidence."""
    report(perform("show", id=id), as_json, _tell)


def _tell(bullet: Data) -> None:
    lines = [
        output.line(bullet),
        "",
        plain(f"Project   {bullet['project'] or 'every project'}"),
        plain(f"Section   {bullet['section']}"),
        plain(f"Status    {bullet['status']}. {bullet['reason']}"),
        f"Author    {bullet['author']}",
        f"Support   {count(bullet['support'], 'independent session')}",
    ]
    if bullet["aliases"]:
        lines.append(f"Aliases   {', '.join(bullet['aliases'])}")
    for row in bullet["evidence"][-5:]:
        events = f"events {', '.join(map(str, row['events']))}, " if row["events"] else ""
        lines += ["", plain(f"Session {row['session']}, {events}{output.when(row['at'])}")]
        lines.append(indent(plain(row["quote"] or row["content"]), "    "))
    if len(bullet["evidence"]) > 5:
        lines += ["", f"`--json` has all {len(bullet['evidence']):,} sightings."]
    for vote in [vote for vote in bullet["votes"] if vote["verdict"] != "delivered"][-5:]:
        lines += ["", plain(f"{vote['verdict'].title()} in {vote['session']}: {vote['why']}")]
    click.echo("\n".join(lines))
