"""`doctor`."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ...client.wire import RefusedError
from ...playbook.errors import UserError
from ..command import json_option, sleeptime
from ..output import Data, plain, report
from ..perform import perform

if TYPE_CHECKING:
    from .finding import Finding

_COLOURS = {"ok": "green", "warning": "yellow", "broken": "red"}


@sleeptime.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check every link from logs to agent, and name the fix for each broken one.

    The exit code is 1 if any is broken.
    """
    checks = [finding._asdict() for finding in _findings()]
    healthy = all(check["state"] != "broken" for check in checks)
    report({"ok": healthy, "checks": checks}, as_json, _tell)
    if not healthy:
        raise SystemExit(1)


def _findings() -> Iterator["Finding"]:
    from . import delivery, learning, settings
    from .finding import Finding

    if url := os.environ.get("SLEEPTIME_URL"):  # that daemon's machine does the learning
        yield delivery.remote(url)
        yield from delivery.agents(None, served_otherwise=False)
        return
    finding, chosen = settings.checked()
    yield finding
    running, reachable = learning.daemon()
    yield running
    status: Data | None = None
    managed: list[Data] = []
    projects: list[Data] = []
    latest: Data = {}
    # Without a daemon the store opens here, which needs valid settings.
    if reachable and (chosen or running.state != "broken"):
        try:
            managed, latest = perform("managed_files"), perform("last_deliveries")
            projects = perform("list_projects") if chosen else []
            status = perform("status")
            yield from delivery.team_playbook()
            yield from settings.coverage(perform("coverage") if chosen else [])
        except (UserError, RefusedError, OSError) as error:
            fix = "`sleeptime restore` goes back to a backup, if the file itself is at fault."
            yield Finding("database", "broken", str(error), fix)
    if status:
        for check in (learning.sources, learning.formats, learning.jobs, learning.model):
            yield from check(status)
        yield learning.playbook(status)
        yield from delivery.stranded(projects)
    if chosen:
        yield from learning.embeddings(chosen)
    yield from delivery.agents(status, served_otherwise=bool(managed or latest))
    yield from delivery.files(managed)
    if status:
        yield delivery.deliveries(latest)


def _tell(result: Data) -> None:
    for check in result["checks"]:
        state = click.style(f"{check['state']:<8}", fg=_COLOURS[check["state"]])
        click.echo(f"{state} {check['link']:<11} {plain(check['detail'])}")
        if check["fix"]:
            click.echo(f"{'':<20} Fix: {plain(check['fix'])}")
