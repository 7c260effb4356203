"""`train`."""

import click

from . import output
from .command import PATH, here_option, json_option, sleeptime, yes_option
from .output import Data, agreed, count, note, plain, report
from .perform import perform

_NO_GATE = (
    "No task with an answer is held out, so the gate cannot tell help from harm. New lessons stay "
    "candidates, which agents do not get. `sleeptime approve` them, or give --validation FILE."
)
_SETS = {
    "test": "Test tasks",
    "validation": "Validation tasks (the gate chose on these)",
    "train": "Training tasks (none were held out)",
}
_STATUS_TITLES = {
    "active": "Active",
    "retired": "Rejected or retired",
    "held": "Held until you approve them",
    "candidate": "Candidates, which the gate could not try",
}


@sleeptime.command()
@click.argument("path", type=PATH, metavar="FILE")
@click.option(
    "--validation",
    "validation_path",
    type=PATH,
    metavar="FILE",
    help="Tasks for the gate. Default: a fifth of the training tasks.",
)
@click.option("--test", "test_path", type=PATH, metavar="FILE", help="Tasks only to measure on.")
@here_option
@click.option(
    "--epochs", type=click.IntRange(1, 100), default=1, metavar="N", help="Passes over the tasks."
)
@click.option(
    "--no-labels", is_flag=True, help="Tell the Reflector right or wrong, never the answer."
)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Use each file's first N tasks.")
@yes_option
@json_option
def train(no_labels: bool, yes: bool, as_json: bool, **given: object) -> None:
    """Learn a playbook from a JSONL file of questions and answers.

    A model attempts each task and reflects on it. Lessons that do no harm on the validation tasks
    turn active. To resume a run that stopped, give the same command again.
    """
    course = {name: value for name, value in given.items() if value is not None}
    course["labels"] = not no_labels
    estimate = perform("estimate_training", course=course)
    note(_cost(estimate, no_labels))
    if not agreed("Train?", yes):
        if as_json:
            report(estimate, as_json, print)
        raise click.ClickException("Nothing was sent. Pass --yes to train without being asked.")
    report(perform("train", course=course), as_json, lambda done: _tell(done, estimate["notes"]))


def _cost(estimate: Data, no_labels: bool) -> str:
    dollars = estimate["dollars"]
    lines = [
        f"Training {plain(estimate['project'])} with {', '.join(estimate['models'])}: "
        f"{estimate['train']:,} training, {estimate['validation']:,} validation and "
        f"{estimate['test']:,} test tasks.",
        *map(plain, estimate["notes"]),
        f"Still to do: {count(estimate['attempts'], 'attempt')}, in about "
        f"{count(estimate['calls'], 'call')} with reflection and measuring.",
        f"That is about {estimate['tokens']:,} tokens, or {estimate['most_tokens']:,} with a full "
        "playbook"
        + (f", which costs about ${dollars:,.2f}." if dollars else ". Its price is unknown."),
    ]
    if estimate["validation"]:
        unseen = " It marks with the validation answers, which no model sees." if no_labels else ""
        lines.append(
            f"The gate adds about {estimate['gate_calls_a_lesson']:,} calls for each new lesson, "
            f"and {estimate['validation']:,} or more for each epoch.{unseen}"
        )
    else:
        lines.append(_NO_GATE)
    lines.append(f"It stops at {estimate['daily_tokens']:,} tokens a day, and can be resumed.")
    return "\n".join(lines)


def _tell(trained: Data, noted: list[str]) -> None:
    for number, epoch in enumerate(trained["epochs"], 1):
        if epoch["marked"]:
            click.echo(f"Epoch {number}: {_share(epoch['right'], epoch['marked'])} right")
    for status, title in _STATUS_TITLES.items():
        if lessons := [each for each in trained["lessons"] if each["status"] == status]:
            click.secho(f"\n{title} ({len(lessons):,})", bold=True)
            for lesson in lessons:
                click.echo(output.line(lesson | {"status": "active"}))
                if status in ("retired", "held"):
                    click.secho(f"  {plain(lesson['reason'])}", dim=True)
    if not trained["lessons"]:
        click.echo("The Reflector found no lesson that passed its checks.")
    for name, marks in trained["accuracy"].items():
        click.secho(f"\n{_SETS[name]}", bold=True)
        for side in ("without", "with"):
            right = _share(marks[f"{side}_playbook"], marks["tasks"])
            click.echo(f"  {side + ' the playbook':<22}{right}")
    new_notes = [text for text in trained["notes"] if text not in noted]
    for text in new_notes if trained["gated"] else [*new_notes, _NO_GATE]:
        click.echo(f"\n{plain(text)}")


def _share(right: int, total: int) -> str:
    return f"{right:,} of {total:,} ({right / total:.1%})"
