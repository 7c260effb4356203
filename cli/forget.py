"""`forget` and `tombstones`."""

import os

import click

from . import output
from .command import PATH, json_option, project_option, read_text, sleeptime, yes_option
from .output import Data, agreed, count, note, plain, report
from .perform import perform


@sleeptime.command()
@click.option("--bullet", metavar="ID", multiple=True, help="A bullet, and all merged into it.")
@click.option("--session", metavar="ID", multiple=True, help="A session, with its subagents.")
@click.option("--user", metavar="ID", default="", help="The runs that were recorded for a person.")
@project_option("All of a project: a folder or a name. With --user, only that person's runs in it.")
@click.option("--source", type=PATH, default=None, help="What was read from a file or folder.")
@click.option(
    "--text",
    metavar="STR",
    default="",
    callback=read_text,
    help="All that holds this text. - reads stdin.",
)
@click.option("--about", metavar="TOPIC", default="", help="What is now stored about a topic.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@yes_option
@json_option
def forget(
    bullet: tuple[str, ...],
    session: tuple[str, ...],
    user: str,
    project: str,
    source: str | None,
    text: str,
    about: str,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Unlearn something, and erase it from every file of ours."""
    chosen: Data = {"lines": [], "files": []}
    if about:
        chosen = perform("about", topic=about)
        bullet, session = (*bullet, *chosen["bullets"]), (*session, *chosen["sessions"])
        note("A topic selects what is stored now, by meaning. New logs can teach it again.")
        if not (bullet or session or chosen["lines"] or chosen["files"] or chosen["mentions"]):
            raise click.ClickException("Nothing stored is about that. Try `--text`.")
    what = {
        "bullet": bullet,
        "session": session,
        "user": user,
        "project": project,
        "source": source or "",
        "text": text,
        "topic": about,
        "lines": chosen["lines"],
        "files": chosen["files"],
    }
    if dry_run or not yes:
        preview = perform("forget", **what, preview=True)
        if dry_run:
            report(preview, as_json, lambda _: click.echo(_removal("Would remove", preview)))
            return
        note(_removal("This removes", preview))
        if not agreed("It cannot be undone. Go ahead?", yes):
            raise click.ClickException("Nothing was forgotten. `--yes` goes ahead without asking.")
    receipt = perform("forget", **what, here=os.getcwd())
    report(receipt, as_json, _tell_receipt)
    if left := receipt["still_present"]:
        raise click.ClickException("\n  ".join(["Not all of it is gone:", *map(plain, left)]))


def _removal(verb: str, receipt: Data) -> str:
    removed = receipt["removed"]
    lines = [
        f"{verb} {count(len(removed['sessions']), 'session')}, "
        f"{count(removed['events'], 'event')}, "
        f"{count(removed['evidence'], 'sighting')} and {count(len(removed['bullets']), 'bullet')}."
    ]
    items = [*map(output.line, removed["bullets"]), *(f"session {s}" for s in removed["sessions"])]
    items[:0] = map(plain, removed["context"])
    lines += [f"  {item}" for item in items[:30]]
    if len(items) > 30:
        lines.append(f"  and {len(items) - 30:,} more, which `--dry-run --json` lists")
    if removed["rederived"]:
        lines.append(f"Derived again from other evidence: {', '.join(removed['rederived'][:30])}")
    if receipt["deleted"]:
        lines.append("Also these damaged files, which cannot be searched:")
        lines += [f"  {plain(path)}" for path in receipt["deleted"]]
    return "\n".join(lines)


def _tell_receipt(receipt: Data) -> None:
    click.echo(_removal("Removed", receipt))
    for key in ("rebuilt", "checked", "out_of_reach"):
        click.echo(f"{key.replace('_', ' ').capitalize()}:")
        click.echo("".join(f"  {plain(line)}\n" for line in receipt[key]), nl=False)
    click.echo(f"Tombstone {receipt['tombstone']} keeps it out.")


@sleeptime.command()
@click.option("--lift", type=int, metavar="ID", help="Let what it keeps out be learned again.")
@json_option
def tombstones(lift: int | None, as_json: bool) -> None:
    """List what has been forgotten, or lift one tombstone."""
    if lift is not None:
        report(perform("lift", id=lift), as_json, lambda _: click.echo(f"Lifted {lift}."))
        return
    found = perform("tombstones")
    if not found:
        note("Nothing has been forgotten.")
    report(found, as_json, lambda _: [click.echo(_tombstone(each)) for each in found])


def _tombstone(each: Data) -> str:
    covered = [
        *each["bullets"],
        *([count(len(each["sessions"]), "session")] if each["sessions"] else []),
    ]
    return f"{each['id']}  {output.when(each['at'])}  {each['kind']}  {', '.join(covered)}".rstrip()
