"""`compact`."""

from functools import partial

import click

from .command import json_option, project_option, sleeptime, yes_option
from .output import Data, agreed, count, note, one_line, plain, report
from .perform import perform


@sleeptime.command()
@project_option("Only this project: a folder or a name.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and change no bullet.")
@click.option(
    "--pair",
    type=(str, str, click.Choice(["same", "opposite", "distinct"])),
    metavar="ID ID same|opposite|distinct",
    help="Only give your verdict on two bullets.",
)
@yes_option
@json_option
def compact(
    project: str, dry_run: bool, pair: tuple[str, str, str] | None, yes: bool, as_json: bool
) -> None:
    """Merge duplicates, find contradictions, and retire what is harmful or stale."""
    if pair:
        if dry_run or project:
            raise click.UsageError("--pair takes neither --dry-run nor --project.")
        judged = perform("judge_pair", first=pair[0], second=pair[1], verdict=pair[2])
        report(judged, as_json, lambda _: click.echo(f"Noted as {pair[2]}."))
        return
    run = partial(perform, "compact", project=project, dry_run=dry_run)
    done = run(force=yes)
    report(done, as_json, _tell)
    for text in dict.fromkeys(each["waiting"] for each in done["projects"] if each["waiting"]):
        note(text)
    stopped = " ".join(each["stopped"] for each in done["projects"]).strip()
    if stopped and dry_run:
        note("This drops so large a share that `compact` will ask first.")
    elif stopped:
        if as_json or not agreed("This drops a large share of a playbook. Go ahead?", yes):
            raise click.ClickException(stopped)
        shown = [step["key"] for each in done["projects"] for step in each["steps"]]
        _tell(done := run(force=True, shown=shown))
        if stopped := next((each["stopped"] for each in done["projects"] if each["stopped"]), ""):
            raise click.ClickException(stopped)


def _tell(done: Data) -> None:
    for each in done["projects"]:
        click.echo(click.style(f"# {plain(each['project'] or 'Every project')}", bold=True))
        planned = done["dry_run"] or each["stopped"]
        for step in each["steps"] if planned else each["steps"][:10]:
            click.echo(f"{step['action']} {_bullet(step['id'], step['content'], planned)}")
            for id, text in step["others"].items():
                joint = "into" if step["action"] == "merge" else "with"
                click.echo(f"  {joint} {_bullet(id, text, planned)}")
            if step["reason"] and not step["others"]:
                click.echo(click.style(f"  {step['reason']}", dim=True))
        if not planned and len(each["steps"]) > 10:
            click.echo(f"and {len(each['steps']) - 10:,} more")
        click.echo(
            f"{'Would go from ' if planned else ''}{count(each['bullets_before'], 'bullet')} and "
            f"{count(each['tokens_before'], 'token')} {'to' if planned else 'before,'} "
            f"{each['bullets_after']:,} and {each['tokens_after']:,}{'.' if planned else ' after.'}"
        )
        if each["conflicts"]:
            click.echo(
                f"{count(each['conflicts'], 'bullet')} in conflict, marked in `sleeptime list`. "
                "Agents get one side until you `sleeptime retire` the wrong one."
            )
        if each["doubtful"]:
            click.echo(f"{count(each['doubtful'], 'doubtful pair')} for you in `sleeptime review`.")
    if not done["projects"]:
        click.echo("There are no bullets to compact.")


def _bullet(id: str, text: str, whole: bool) -> str:
    return f"[{id}] {one_line(text, None if whole else 90)}"
