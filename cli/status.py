"""`status`."""

import click

from . import output
from .command import json_option, sleeptime
from .model import spending
from .output import Data, ago, count, one_line, plain, report
from .perform import perform


@sleeptime.command()
@json_option
def status(as_json: bool) -> None:
    """Show counts, each job's last success, and all that was skipped."""
    report(perform("status"), as_json, _tell)


def _tell(state: Data) -> None:
    waiting = (
        f" ({state['waiting_sessions']:,} not yet reflected on)"
        if state["waiting_sessions"]
        else ""
    )
    rows = {
        "Daemon": ["running" if state["daemon"] else "not running"],
        "Sources": [output.source(source) for source in state["sources"]] or ["none attached"],
        "Read": [
            f"{count(state['sessions'], 'session')}{waiting}, "
            f"{count(state['tool_calls'], 'tool call')}, {state['failed_calls']:,} failed"
        ],
        "Bullets": [
            f"{state['bullets']:,} active, {count(state['candidates'], 'candidate')}, "
            f"{state['held']:,} held"
        ],
        "Model": [spending(state["model"]) if state["model"] else "none named"],
        "Jobs": [
            f"{name}: last success {ago(job['succeeded'])}"
            + (click.style(f". {plain(job['problem'])}", fg="red") if job["problem"] else "")
            for name, job in state["jobs"].items()
        ],
        "Snapshot": [state["snapshot"]],
    }
    for label, lines in rows.items():
        for number, text in enumerate(lines):
            click.echo(f"{'' if number else label:<9} {text}")
    tell_skipped(state["skipped"], most=20)
    _tell_recurring(state["recurring"], most=5)


def _tell_recurring(bullets: list[Data], most: int) -> None:
    if bullets:
        click.secho("\nTold, and still happening", bold=True)
    for each in bullets[:most]:
        click.echo(f"[{each['id']}] {one_line(each['content'])}")
        click.echo(
            f"  in {each['recurred']:,} of {count(each['told'], 'session')} that had it, "
            f"last {ago(each['at'] or None)} in {plain(each['session'])}"
        )
    if len(bullets) > most:
        click.echo("`sleeptime status --json` lists more.")


def tell_skipped(skipped: list[Data], most: int) -> None:
    """List what was passed over."""
    for each in skipped[:most]:
        click.echo(plain(f"Skipped   {each['path']}: {each['reason']}"))
    if len(skipped) > most:
        click.echo(f"Skipped   {len(skipped) - most:,} more: `sleeptime status --json` lists them")
