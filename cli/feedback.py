"""`feedback`."""

from pathlib import Path

import click

from .command import json_option, project_option, sleeptime
from .output import Data, count, note, plain, report
from .perform import perform_as_agent


@sleeptime.command()
@click.argument("what", metavar="FILE|SESSION")
@click.argument("outcome", required=False)
@click.option("--truth", default="", help="The expected answer, or why the run failed.")
@project_option("Only this project's sessions: a folder or a name.")
@click.option("--all-trials", is_flag=True, help="A task's verdict holds for each of its sessions.")
@json_option
def feedback(
    what: str, outcome: str | None, truth: str, project: str, all_trials: bool, as_json: bool
) -> None:
    """Say how runs ended: one SESSION (or task) and its OUTCOME, or a FILE of verdicts.

    OUTCOME is passed, failed or a number from 0 to 1. FILE is a JSON object of ids and outcomes,
    or JSONL or CSV with `session_id` or `task_id`, and `outcome`. `-` is standard input.
    """
    import msgspec

    from ..adapters.verdicts import Outcome, read, score

    if outcome is not None:
        verdicts = [Outcome(what, score(outcome, "OUTCOME"), truth)]
    elif what != "-" and not Path(what).exists():
        raise click.UsageError(f"There is no file {what}. For a session, add passed or failed.")
    elif truth:
        raise click.UsageError("--truth is for one session. In a file, add a `truth` field.")
    else:
        with click.open_file(what, "rb") as file:
            verdicts, unjudged = read(file.read(), what)
        _name(unjudged, "No outcome is given for {}.")
    given = msgspec.to_builtins(verdicts)
    arguments = {"verdicts": given, "project": project, "all_trials": all_trials}
    judged = perform_as_agent("outcomes", arguments)
    _name(judged["unknown"], "No session or task is known as {}. `sleeptime learn` its log first.")
    _name(
        judged["ambiguous"],
        "Passed over {}, with several sessions each. Give session ids, --project or --all-trials.",
    )
    report(judged, as_json, _tell)
    if not judged["sessions"]:
        raise SystemExit(1)


def _name(ids: list[str], sentence: str) -> None:
    if ids:
        more = f" and {len(ids) - 10:,} more" if len(ids) > 10 else ""
        note(plain(sentence.format(", ".join(ids[:10]) + more)))


def _tell(judged: Data) -> None:
    changes = ", ".join(f"{action} {number}" for action, number in judged["changes"].items())
    click.echo(
        f"Recorded the outcome of {count(judged['sessions'], 'session')}: "
        f"{judged['failed']:,} failed. Changes: {changes or 'none'}."
    )
