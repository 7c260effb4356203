"""The `sleeptime` group, and the options that its commands share."""

import os
import sys
from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from ..client import wire
from ..client.repository import folder_or_name, locate
from ..playbook.errors import UserError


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
global_option = click.option("--global", "everywhere", is_flag=True, help="For every project.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


def read_text(
    _context: click.Context, _parameter: click.Parameter, given: str | None
) -> str | None:
    """A parameter's text, or for `-` that of stdin."""
    try:
        if given == "-":
            return sys.stdin.buffer.read().decode("utf-8-sig").replace("\r\n", "\n")
        return given and given.encode().decode()
    except UnicodeError as error:
        raise click.BadParameter("It is not UTF-8 text. Save it as UTF-8.") from error


def text_argument(name: str, required: bool = True) -> Any:
    """An argument for which `-` reads stdin."""
    return click.argument(name, required=required, callback=read_text)


def as_agent(command: Any) -> Any:
    """The options of a system call."""
    return here_option(agent_option(json_option(command)))
