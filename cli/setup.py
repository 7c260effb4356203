"""`setup`: the commands that a newcomer needs, in order, each after a yes."""

import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from ..client.places import config, state
from ..client.wire import RefusedError
from ..playbook.errors import UserError
from . import model, report
from .command import sleeptime, yes_option
from .learn import tell_learned
from .output import agreed, note, plain
from .perform import perform
from .service import install_unit


@sleeptime.command()
@click.option("--model", "name", metavar="NAME", default="", help="Name this language model.")
@yes_option
def setup(name: str, yes: bool) -> None:
    """Learn from your agents' logs, connect the agents and start the service, asking at each step.

    It is safe to run again. --yes agrees to every step, but names a model only with --model.
    """
    if not (yes or sys.stdin.isatty()):
        raise click.ClickException(
            "There is no terminal to ask in, so nothing was changed. --yes agrees to every step."
        )
    from .connect.agents import known

    agents = {
        each.name: each.title
        for each in known().values()
        if each.folder.is_dir() or shutil.which(each.name)
    }
    click.echo(f"Found {', '.join(agents.values()) or 'no coding agent to connect'}.")
    if not _learn(yes):  # every later step would have the logs read too
        click.echo("Nothing was changed. `sleeptime learn PATH` reads only the logs that you name.")
        return
    failed: list[str] = []

    def step(title: str, work: Callable[[], bool | None]) -> bool:
        click.secho(f"\n{title}", bold=True)
        try:
            return bool(work())
        except (UserError, RefusedError, OSError) as error:
            note(plain(str(error)))
            failed.append(title)
            return False

    named = step("Language model", partial(_name_model, name, yes))
    for agent, title in agents.items():
        step(title, partial(_connect, agent, yes))
    step("Service", partial(_start_service, named, yes))
    if failed:
        raise click.ClickException(
            f"Not set up: {', '.join(failed)}. It is safe to run this again."
        )
    click.echo("\n`sleeptime doctor` checks every link, and `sleeptime report` shows how it goes.")


def _learn(yes: bool) -> bool:
    """Learn and show the report. Returns False if the user would rather not have the logs read."""
    from ..daemon.ingest.following import found

    # Asking for the status would create a store before the first yes.
    stored = os.path.exists(state("live.duckdb"))
    paths = [each["path"] for each in perform("status")["sources"]] if stored else found()
    if not (paths := [path for path in paths if os.path.exists(path)]):
        click.echo("Found no logs yet. `sleeptime attach PATH` follows logs in other places.")
        return agreed("Go on without them?", yes)
    click.echo(plain("\n".join(["Found logs in:", *(f"  {path}" for path in paths)])))
    if not agreed("Learn from them?", yes):
        return False
    tell_learned(model.offer_history(perform("learn"), {}, yes))
    click.echo()
    report.tell(perform("report"))
    return True


def _name_model(name: str, yes: bool) -> bool:
    """Returns whether the settings have a new model."""
    import msgspec

    from ..daemon import settings
    from ..jobs.model.agents.headless import AGENTS, terms
    from .connect.plans import Plan
    from .connect.toml_file import Toml

    chosen = settings.load()
    if (old := chosen.model or chosen.reflector_model) and name in ("", old):
        click.echo(f"{plain(old)} is named already.")
        return False
    if os.environ.get("SLEEPTIME_MODEL"):
        raise UserError("SLEEPTIME_MODEL is set, and overrides the settings file. Unset it first.")
    click.echo(
        "sleeptime learns without one. A model adds causes and your preferences. It is sent "
        "redacted digests of your sessions and lines of their repositories' instruction files, "
        f"such as AGENTS.md, up to {chosen.daily_tokens:,} tokens a day."
    )
    if not name and not yes and agreed("Name a model?", yes):
        usual = next((f"agent/{agent}" for agent in AGENTS if shutil.which(agent)), None)
        name = click.prompt("A LiteLLM name such as openai/gpt-4o, or agent/NAME", usual, err=True)
    if not (name := name.strip()):
        click.echo("None is named. `sleeptime setup --model NAME` names one later.")
        return False
    try:  # a wrong name in the file would stop every command
        msgspec.convert({"model": name}, settings.Settings)
    except msgspec.ValidationError:
        raise UserError(f"{name} is no model's name. Nothing was changed.") from None
    plan, document = Plan(), Toml(Path(config("config.toml")))
    document.put(("model",), name)
    plan.edit([document])
    plan.show()
    if said := terms(name):
        click.echo(said)
    if not agreed("Make this change?", yes):
        return False
    plan.apply()
    click.echo("Done. `sleeptime learn` shows what your old sessions would cost, and asks first.")
    return True


def _connect(agent: str, yes: bool) -> None:
    from .connect import plans

    plan = plans.connect(agent)
    plan.show()
    if not plan.changes:
        click.echo("It is connected already.")
    elif agreed("Make these changes?", yes):
        plan = plans.connect(agent)  # it may have saved its settings while the question stood
        plan.apply()
        click.echo("Done.")
    else:
        return
    for text in plan.notes:
        if text != plans.START_DAEMON:
            note(text)


def _start_service(new_model: bool, yes: bool) -> None:
    from ..daemon.process import service

    units, running = service.installed(), perform("status")["daemon"]
    if running and not (new_model and units):
        advice = " Restart it for the new model." if new_model else ""
        click.echo(f"The daemon is running already.{advice}")
        return
    system = any("@" in unit for unit in units)
    fresh = "Install a systemd user service, which keeps learning, also when you log out?"
    again = f"Install {', '.join(units)} again{' with sudo' if system else ''}, and restart it?"
    if agreed(again if units else fresh, yes):
        click.echo("\n".join(install_unit(system)))
