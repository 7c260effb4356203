"""`embed`."""

import click

from .command import json_option, sleeptime
from .output import count, note, report
from .perform import perform


@sleeptime.command()
@json_option
def embed(as_json: bool) -> None:
    """Get bullets ready for recall by meaning. The daemon does this by itself."""
    note("The first time, this downloads a 90 MB model.")
    done = perform("embed")
    report({"embedded": done}, as_json, lambda _: click.echo(f"Embedded {count(done, 'bullet')}."))
