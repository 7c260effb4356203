"""`review`."""

import sys
from collections import Counter

import click

from ..client.wire import RefusedError
from ..playbook.errors import UserError
from . import output
from .command import json_option, project_option, sleeptime
from .output import Data, count, note, plain, report
from .perform import perform
from .report import still_broken

QUOTES = 3
"""The sessions whose evidence is shown for a bullet."""

_ONE = {"a": "approve", "e": "edit", "r": "retire", "s": "skip", "q": "quit"}
_PAIR = {"1": "keep the first", "2": "keep the second", "b": "keep both", "s": "skip", "q": "quit"}
_DOUBTFUL = {"m": "merge"} | _PAIR


@sleeptime.command()
@project_option("Only this project's: a folder or a name.")
@click.option("--all", "candidates", is_flag=True, help="Also the candidates.")
@json_option
def review(project: str, candidates: bool, as_json: bool) -> None:
    """Decide on held bullets and conflicts, one key each."""
    if not (as_json or (sys.stdin.isatty() and sys.stdout.isatty())):
        raise click.ClickException(
            "Reviewing needs a terminal. `sleeptime review --json` lists what waits, and "
            "`sleeptime approve ID...` and `sleeptime retire ID...` decide it."
        )
    report(perform("review", project=project, candidates=candidates), as_json, _work_through)
    if not as_json and (lines := still_broken(perform("report", project=project))):
        click.echo("\n".join(["", *lines]))


def _work_through(queue: list[Data]) -> None:
    done = Counter[str]()
    for place, entry in enumerate(queue, 1):
        outcome = ""
        while not outcome:
            try:
                outcome = _decide(entry, f"{place:,} of {len(queue):,}")
            except (UserError, RefusedError) as error:  # it may have been forgotten meanwhile
                note(plain(str(error)))
                outcome = "skipped"
        if outcome == "quit":
            break
        done[outcome] += 1
    if not queue:
        click.echo("Nothing waits for review.")
        return
    decided = done["approved"] + done["retired"]
    click.echo(
        f"\nApproved {done['approved']:,}, retired {done['retired']:,}, "
        f"and left {len(queue) - decided - done['gone']:,}."
        + (" `sleeptime undo` reverses the last." if decided else "")
    )


def _decide(entry: Data, place: str) -> str:
    """Show one entry as it is now, and act on a key. Returns "" to have it shown again."""
    queued = entry["bullets"]
    bullets = [perform("show", id=each["id"]) for each in queued]
    pair = len(bullets) > 1
    for old, new in zip(queued, bullets, strict=True):
        if (old["id"], old["status"]) != (new["id"], new["status"]):
            return "gone"
    about = ": these two contradict each other, and agents get only one" if pair else ""
    if entry["doubtful"]:
        about = ": these two may say the same, or the opposite, and agents get both"
    click.secho(f"\n{place}{about}", bold=True)
    click.echo("\n\n".join(map(_card, bullets)))
    key = _key(_DOUBTFUL if entry["doubtful"] else _PAIR if pair else _ONE)
    if key in "sq":
        return "skipped" if key == "s" else "quit"
    if any(perform("show", id=each["id"])["content"] != each["content"] for each in bullets):
        note("That has been reworded in the meantime. Read it again.")
        return ""
    if key in "mb":
        verdict = "same" if key == "m" else "distinct"
        perform("judge_pair", first=bullets[0]["id"], second=bullets[1]["id"], verdict=verdict)
        return "retired" if key == "m" else "gone"
    bullet = bullets[key == "1"]  # keeping the first retires the second
    if key == "e":
        _edit(bullet)
        return ""
    perform("approve" if key == "a" else "retire", id=bullet["id"])
    return "approved" if key == "a" else "retired"


def _card(bullet: Data) -> str:
    about = f"{bullet['project'] or 'Every project'}, {count(bullet['support'], 'session')}."
    lines = [output.line(bullet), plain(f"  {about} {bullet['reason']}")]
    latest = {row["session"]: row for row in bullet["evidence"]}
    for row in sorted(latest.values(), key=lambda row: row["at"])[-QUOTES:]:
        quote = output.one_line(row["quote"] or row["content"], 400)
        day = f"{output.when(row['at'])[:10]}  " if row["at"] else ""
        lines.append(f"    {day}{quote}")
    return "\n".join(lines)


def _key(choices: dict[str, str]) -> str:
    click.echo("  ".join(f"[{key}] {action}" for key, action in choices.items()) + "  ", nl=False)
    while (key := click.getchar()) not in choices:
        if not key:  # the terminal has gone
            raise click.Abort
    click.echo(key)
    return key


def _edit(bullet: Data) -> None:
    try:
        if (text := click.edit(str(bullet["content"]))) is not None:
            perform("edit", id=bullet["id"], text=text)
    except (UserError, RefusedError, click.ClickException) as error:
        note(plain(str(error)))
