"""`ui`."""

import threading
import time
from contextlib import closing, suppress
from typing import Any

import click

from ..client import wire
from ..playbook.errors import UserError
from .command import sleeptime
from .output import note
from .perform import perform


@sleeptime.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--browser/--no-browser", default=True, help="Whether to open the page as well.")
def ui(port: int, browser: bool) -> None:
    """Serve the dashboard on this machine until Ctrl-C. The daemon need not be running."""
    import webbrowser

    from ..daemon import settings
    from ..daemon.web.dashboard import Dashboard

    chosen = settings.load()
    try:
        dashboard = Dashboard(_perform, chosen, port, _offer)
    except UserError as error:
        raise UserError(f"Cannot listen on port {port}. Choose another with --port.") from error
    with closing(dashboard), suppress(KeyboardInterrupt):
        note("The dashboard is at this link, which works once. Ctrl-C stops it.")
        click.echo(dashboard.link)
        if browser:  # some browsers' commands return only when their window closes
            threading.Thread(target=webbrowser.open, args=(dashboard.link,), daemon=True).start()
        while True:
            time.sleep(3600)


def _offer(link: str) -> None:
    with suppress(OSError):  # whoever read the first link may have closed the pipe
        note("Opened. For another browser:")
        click.echo(link)


def _perform(operation: str, arguments: dict[str, Any]) -> Any:
    """As any command does it, so with no daemon the database is free again after each call."""
    try:
        return perform(operation, **arguments)
    except (wire.RefusedError, ConnectionResetError) as error:
        raise UserError(str(error)) from error
