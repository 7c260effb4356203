"""`eval`."""

import textwrap

import click

from .command import PATH, json_option, project_option, sleeptime
from .output import Data, count, plain, report
from .perform import perform
from .status import tell_skipped


@sleeptime.command("eval")
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@project_option("File every session under this folder or name, not its own folder.")
@json_option
def eval_(paths: tuple[str, ...], project: str, as_json: bool) -> None:
    """Replay logs, and show which failures a bullet would have warned of.

    With no PATH, the logs that `learn` reads. It uses no model, and leaves your playbook alone.
    """
    report(perform("eval", paths=paths, project=project), as_json, _tell)


def _tell(result: Data) -> None:
    if result["sessions"]:
        _tell_failures(result)
        _tell_lessons(result)
        click.echo("\nA replay cannot show whether an agent would have acted on a warning.")
    else:
        click.echo("Found no sessions to replay.")
    tell_skipped(result["skipped"], most=5)


def _tell_failures(result: Data) -> None:
    sessions, tokens = result["sessions"], result["tokens"]
    click.echo(
        f"Replayed {count(sessions, 'session')} and {count(result['tool_calls'], 'tool call')}, "
        "starting with an empty playbook."
    )
    if untimed := result["untimed_sessions"]:
        click.echo(f"The logs give no times for {untimed:,}, which go in the order of their files.")
    click.secho(
        f"\n{'':<26}{'Failed':>8}{'Warned beforehand':>20}{'Told on failure':>18}", bold=True
    )
    for label, name in (
        ("All calls", "failures"),
        ("With an error seen before", "repeated_failures"),
    ):
        row = result[name]
        warned, offered = (
            f"{row[how]:,} ({row[how] / (row['total'] or 1):.0%})" for how in ("warned", "offered")
        )
        click.echo(f"{label:<26}{row['total']:>8,}{warned:>20}{offered:>18}")
    if harness := result["failures"]["harness"]:
        click.echo(f"Apart from those, the line on the agent's own tools warned of {harness:,}.")
    click.echo(
        f"\nTokens injected: {sum(tokens.values()):,}, or {sum(tokens.values()) // sessions:,} a "
        f"session\n  {tokens['start']:,} at session start, {tokens['prompt']:,} with prompts, "
        f"{tokens['failure']:,} after failures"
    )


def _tell_lessons(result: Data) -> None:
    if result["answered"]:
        click.secho("\nWarned  Told  The bullets that answered the most failures", bold=True)
    for each in result["answered"][:5]:
        click.echo(f"{each['warned']:>6,}{each['offered']:>6,}  {_short(each['content'])}")
    rejected = sum(each["lessons"] for each in result["rejected"])
    click.secho(
        f"\n{count(result['bullets'], 'lesson')} turned active, and {rejected:,} did not", bold=True
    )
    for each in result["rejected"]:
        click.echo(f"{each['lessons']:>6,}  {plain(each['reason'])}")
        click.secho(f"        Such as: {_short(each['example'])}", dim=True)


def _short(text: str) -> str:
    return textwrap.shorten(plain(text), 100, placeholder=" …")
