"""Whether the daemon can start with the settings, and what the privacy lists cover."""

import os
from collections.abc import Iterator
from contextlib import suppress

from ...client import wire
from ...client.places import config
from ...daemon import settings
from ...daemon.cron import trigger
from ...playbook.errors import UserError
from ..output import Data
from .finding import Finding

SHOWN = 8


def checked() -> tuple[Finding, settings.Settings | None]:
    """Try the settings as the daemon would. They are returned if the store can open with them."""
    chosen = None
    try:
        chosen = settings.load()
        for name in chosen.__struct_fields__:
            if name.endswith("_schedule"):
                trigger(name, getattr(chosen, name))
        if chosen.listen:
            _try_listening(chosen)
    except UserError as error:
        return Finding("settings", "broken", str(error), "Correct or remove it."), chosen
    path = config("config.toml")
    detail = path if os.path.exists(path) else "No file: the defaults."
    return Finding("settings", "ok", detail), chosen


def coverage(entries: list[Data]) -> Iterator[Finding]:
    """What each entry of the privacy lists covers."""
    for each in entries:
        if names := list(dict.fromkeys(each["folders"] + each["projects"])):
            more = f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else ""
            detail = f"{each['entry']} covers {', '.join(names[:SHOWN])}{more}."
            yield Finding(each["setting"], "ok", detail)
        else:
            detail = f"{each['entry']} covers no folder here, and no project seen so far."
            yield Finding(each["setting"], "warning", detail, "Check its spelling.")


def _try_listening(chosen: settings.Settings) -> None:
    from ...daemon.web import listener

    listener.check_certificate(*map(os.path.expanduser, (chosen.tls_certificate, chosen.tls_key)))
    with suppress(OSError, wire.RefusedError):
        if wire.call("listening", {}, timeout=20) == chosen.listen:
            return  # the port is in use by the daemon itself
    listener.bind(chosen.listen).close()
