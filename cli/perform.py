"""How a command reaches an operation: through the daemon, or in its own process."""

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

from ..client import route, wire
from ..client.places import state
from ..playbook.errors import UserError
from .output import note

_SENDING = ("learn", "send_history", "estimate_training", "train", "compact")
"""The operations that store logs or call a model."""
_WHAT_IS_SENT = r"^(exclude|local_only|(\w+_)?model|api_base|daily_tokens)$"
"""The settings that those must not run without: what is kept, and how much is sent to whom."""


def perform(operation: str, /, **arguments: Any) -> Any:
    """Have the daemon perform an operation or, when none is up, perform it in this process."""
    return json.loads(perform_for_json(operation, arguments))


def perform_as_agent(
    operation: str, arguments: dict[str, Any], timeout: float | None = None
) -> Any:
    """Like `perform`, but at SLEEPTIME_URL if that is set, and waiting only so many seconds."""
    if os.environ.get("SLEEPTIME_URL"):
        return route.ask(operation, arguments, timeout or 120)
    return json.loads(perform_for_json(operation, arguments, timeout))


def perform_for_json(
    operation: str, arguments: dict[str, Any], timeout: float | None = None
) -> bytes:
    """Like `perform`, but the result stays JSON."""
    with _progress_bar() as progress:
        warned, began = False, time.monotonic()
        while True:
            try:
                if "variables" not in arguments:
                    _compare_settings(operation, timeout)
                return wire.call_for_json(operation, arguments, timeout, progress)
            except wire.DaemonDownError:
                pass
            from filelock import Timeout

            try:
                return _perform_here(operation, arguments, progress)
            except Timeout:  # a daemon is starting, or another command has the store
                if timeout and time.monotonic() > began + timeout:
                    raise UserError("sleeptime is busy with another command. Try later.") from None
                if not warned:
                    note("Waiting for another sleeptime process to finish with the database.")
                warned = True


def own_variables() -> dict[str, str]:
    """This command's variables that may be settings."""
    others = ("SLEEPTIME_HOME", "SLEEPTIME_URL", "SLEEPTIME_TOKEN", "SLEEPTIME_AGENT")
    ours = {name: value for name, value in os.environ.items() if name.startswith("SLEEPTIME_")}
    return {name: value for name, value in ours.items() if value and name not in others}


def _compare_settings(operation: str, timeout: float | None) -> None:
    """The daemon works by its own settings. Say so if this command's variables ask for others."""
    if not (variables := own_variables()):
        return
    try:
        names: list[str] = wire.call("differing_settings", {"variables": variables}, timeout)
    except wire.RefusedError as error:  # a wrong value, or a daemon from before an upgrade
        problem, matters = str(error), True
    else:
        if not names:
            return
        differing = ", ".join(f"SLEEPTIME_{name.upper()}" for name in names)
        problem = (
            f"The running daemon has other settings, and cannot apply {differing} from this shell. "
            "Unset that, or restart the daemon with it (`sleeptime service install` does)."
        )
        matters = any(re.search(_WHAT_IS_SENT, name) for name in names)
    if matters and operation in _SENDING:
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
