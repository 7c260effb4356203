"""What commands share: the group, common options, and the way to an operation."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..client import route, wire
from ..client.places import state
from ..client.repository import folder_or_name, locate
from ..playbook.errors import UserError

_SENDING = ("learn", "send_history", "estimate_training", "train", "compact")
"""The operations that store logs or call a model."""
_WHAT_IS_SENT = r"^(exclude|local_only|(\w+_)?model|api_base|daily_tokens)$"
"""The settings that those must not run without: what is kept, and how much is sent to whom."""


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (UserError, wire.RefusedError, ConnectionResetError) as error:
            raise click.ClickException(str(error)) from error
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
                raise click.Abort from error
            raise
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sleeptime")
def sleeptime() -> None:
    """Learn from AI agents' logs, so that they stop repeating their mistakes.

    Start with `sleeptime setup`, or with `sleeptime learn` and `sleeptime report`.
    """


def _project(_context: click.Context, _option: click.Parameter, given: str | None) -> str:
    project = folder_or_name(given or "")
    # A mistyped subfolder would stand for the repository around it, even to `forget`.
    if os.path.isabs(project) and not os.path.exists(project) and locate(project)[0] != project:
        raise click.BadParameter(f"There is no folder {project}.")
    return project


def project_option(help: str, default: str | None = None) -> Callable[[Any], Any]:
    """`--project P`."""
    return click.option(
        "--project", "-p", metavar="P", default=default, callback=_project, help=help
    )


def scope(project: str, everywhere: bool) -> str:
    """The project, or "" for every project. Given both, a guess could leak a lesson."""
    source = click.get_current_context().get_parameter_source("project")
    if everywhere and source is ParameterSource.COMMANDLINE:
        raise click.UsageError("Give --project or --global, not both.")
    return "" if everywhere else project


PATH = click.Path(resolve_path=True, readable=False)
here_option = project_option("A folder or a name. Default: the current folder's project.", ".")
agent_option = click.option(
    "--agent",
    metavar="NAME",
    default="",
    envvar="SLEEPTIME_AGENT",
    help="The agent's name, for blocks that only some agents share.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


def perform(operation: str, /, **arguments: Any) -> Any:
    """Have the daemon perform an operation or, when none is up, perform it in this process."""
    return json.loads(perform_for_json(operation, arguments))


def perform_as_agent(
    operation: str, arguments: dict[str, Any], patience: float | None = None
) -> Any:
    """Like `perform`, but at SLEEPTIME_URL if that is set, and waiting only so many seconds."""
    if os.environ.get("SLEEPTIME_URL"):
        return route.ask(operation, arguments, patience or 120)
    return json.loads(perform_for_json(operation, arguments, patience))


def perform_for_json(
    operation: str, arguments: dict[str, Any], patience: float | None = None
) -> bytes:
    """Like `perform`, but the result stays JSON."""
    with _progress_bar() as progress:
        warned, began = False, time.monotonic()
        while True:
            try:
                if "variables" not in arguments:
                    _compare_settings(operation, patience)
                return wire.call_for_json(operation, arguments, patience, progress)
            except wire.DaemonDownError:
                pass
            from filelock import Timeout

            try:
                return _perform_here(operation, arguments, progress)
            except Timeout:  # a daemon is starting, or another command has the store
                if patience and time.monotonic() > began + patience:
                    raise UserError("sleeptime is busy with another command. Try later.") from None
                if not warned:
                    note("Waiting for another sleeptime process to finish with the database.")
                warned = True


def own_variables() -> dict[str, str]:
    """This command's variables that may be settings."""
    others = ("SLEEPTIME_HOME", "SLEEPTIME_URL", "SLEEPTIME_TOKEN", "SLEEPTIME_AGENT")
    ours = {name: value for name, value in os.environ.items() if name.startswith("SLEEPTIME_")}
    return {name: value for name, value in ours.items() if value and name not in others}


def _compare_settings(operation: str, patience: float | None) -> None:
    """The daemon works by its own settings. Say so if this command's variables ask for others."""
    if not (variables := own_variables()):
        return
    try:
        names: list[str] = wire.call("differing_settings", {"variables": variables}, patience)
    except wire.RefusedError as error:  # a wrong value, or a daemon from before an upgrade
        problem, grave = str(error), True
    else:
        if not names:
            return
        differing = ", ".join(f"SLEEPTIME_{name.upper()}" for name in names)
        problem = (
            f"The running daemon has other settings, and cannot apply {differing} from this shell. "
            "Unset that, or restart the daemon with it (`sleeptime service install` does)."
        )
        grave = any(re.search(_WHAT_IS_SENT, name) for name in names)
    if grave and operation in _SENDING:
        raise UserError(problem)
    _note_once(problem)


@cache
def _note_once(text: str) -> None:
    note(text)


def _perform_here(
    operation: str, arguments: dict[str, Any], progress: Callable[[str, int, int], object]
) -> bytes:
    import msgspec

    from ..daemon import api, settings, startup
    from ..daemon.compact import compaction
    from ..daemon.progress import listener
    from ..store.damage import trouble

    try:
        msgspec.json.encode(arguments)
    except UnicodeEncodeError as error:
        raise UserError(f"{error.object[:80]!a} is not UTF-8 text.") from error
    listener.set(progress)
    try:
        with (
            startup.opened(settings.load(), wait=1) as runtime,
            compaction.compact_if_changed(runtime),
        ):
            result = api.perform(runtime, operation, arguments)
    except Exception as error:
        if known := trouble(Path(state("live.duckdb")), error):
            raise known from error
        raise
    return msgspec.json.encode(result)


@contextmanager
def _progress_bar() -> Generator[Callable[[str, int, int], None]]:
    bars: Any = None
    tasks: dict[str, Any] = {}
    with ExitStack() as stack:

        def show(label: str, done: int, total: int) -> None:
            nonlocal bars
            if not sys.stderr.isatty():
                return
            if bars is None:
                from rich.console import Console
                from rich.progress import Progress

                bars = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            if label not in tasks:
                tasks[label] = bars.add_task(label)
            bars.update(tasks[label], completed=done, total=total)

        yield show


def report(data: Any, as_json: bool, tell: Callable[[Any], object]) -> None:
    """Print a result as JSON, or in words."""
    if as_json:
        click.echo(json.dumps(data, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None))
    else:
        tell(data)


def note(text: str) -> None:
    """Say something that is not part of the result."""
    click.echo(text, err=True)


def agreed(question: str, yes: bool) -> bool:
    """Ask, unless `--yes` has answered. With nobody to ask, the answer is no."""
    return yes or (sys.stdin.isatty() and click.confirm(question, err=True))
