"""`service install` and `service uninstall`."""

import click

from .command import json_option, sleeptime
from .output import report
from .perform import perform

_system = click.option(
    "--system", is_flag=True, help="The sandboxed system unit, sleeptime@USER. Uses sudo."
)


@sleeptime.group()
def service() -> None:
    """Run the daemon under systemd."""


@service.command()
@_system
@json_option
def install(system: bool, as_json: bool) -> None:
    """Install the unit, start it, and keep it running when you log out."""
    report(install_unit(system), as_json, lambda steps: click.echo("\n".join(steps)))


def install_unit(system: bool) -> list[str]:
    """Install and start the service, and say what was done."""
    from ..daemon.process.service import install

    managed = [each["path"] for each in perform("managed_files")] if system else []
    return install(system, managed)


@service.command()
@_system
@json_option
def uninstall(system: bool, as_json: bool) -> None:
    """Stop the service and remove its unit. The playbook stays."""
    from ..daemon.process.service import uninstall

    report(uninstall(system), as_json, lambda steps: click.echo("\n".join(steps)))
