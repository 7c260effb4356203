"""`guard`."""

import click

from .command import json_option, sleeptime
from .output import Data, ago, count, note, one_line, plain, report
from .perform import perform


@sleeptime.command()
@click.argument("id", default="")
@click.option(
    "--command", "commands", metavar="WORDS", multiple=True, help="What to deny. May be repeated."
)
@click.option("--remind", is_flag=True, help="Stop only the first such call of a session.")
@click.option("--off", is_flag=True, help="Remove the bullet's guards, or the one for --command.")
@json_option
def guard(id: str, commands: tuple[str, ...], remind: bool, off: bool, as_json: bool) -> None:
    """Deny a shell command, with a bullet as the reason. With no option, list the guards.

    For example: sleeptime guard st-00012 --command 'git push --force'
    """
    if (commands or off) and not id:
        raise click.UsageError("Give the ID of the bullet that is the guard's reason.")
    if remind and (off or not commands):
        raise click.UsageError("--remind goes with --command, and not with --off.")
    if off:
        found = perform("unguard", id=id, commands=commands)
        note("Removed.")
    elif commands:
        found = perform("guard", id=id, commands=commands, remind=remind)
    elif not (found := perform("guards", id=id)):
        note("No guards. Set one with `sleeptime guard ID --command WORDS`.")
    report(found, as_json, _tell)


def _tell(guards: list[Data]) -> None:
    for id, first in {each["bullet"]: each for each in guards}.items():
        click.echo(f"[{id}] {one_line(first['content'])}")
        for each in (each for each in guards if each["bullet"] == id):
            verb = "reminds before" if each["remind"] else "denies"
            click.echo(plain(f"  {verb} `{each['command']}`"))
        if first["status"] != "active":
            click.echo(f"  not in force: the bullet is {first['status']}")
        if first["denials"]:
            stopped = count(first["denials"], "call")
            click.echo(f"  stopped {stopped}, the last {ago(first['last_denial'])}")
