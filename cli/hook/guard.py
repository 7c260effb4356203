"""Before a shell call: deny it if a guard says so. It never approves or rewrites a call.

It asks no daemon. daemon/publish/guard_files.py writes the file that it reads.
"""

from __future__ import annotations

import json
import os
import re
import time

from ...client.chat import DENIAL
from ...client.places import state
from .delivered import Told
from .events import context_of, reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FORBIDS = "that the user set. Follow the rule below, and do not work around it."
_REMINDS = "that the user set, this once. Follow the rule below, then run the command again."


def check(event: dict[str, Any], script: str) -> None:
    """Print a denial, or nothing."""
    if os.environ.get("SLEEPTIME_URL"):  # this machine's guards are not that daemon's
        return
    with open(state("guards.json"), "rb") as file:
        published = json.load(file)
    guards = _matching(published["guards"], script)
    if not (guards := guards and _in_scope(guards, published, event.get("cwd") or ".")):
        return
    if any("shared" in guard for guard in guards):
        from ...daemon.publish.team_file import team

        shared = team(os.path.abspath(event.get("cwd") or ".")).guards()
        guards = [guard for guard in guards if "shared" not in guard] + _matching(shared, script)
    if forbidding := [guard for guard in guards if not guard["remind"]]:
        _deny(event, _FORBIDS, forbidding)
        return
    session, subagent = context_of(event)
    reminded = Told(session, ("reminders", subagent))
    done = reminded.read()
    # A reminder that could not be noted would stop every try, so it is noted first.
    if session and (new := [guard for guard in guards if guard["bullet"] not in done]):
        reminded.add([guard["bullet"] for guard in new])
        _deny(event, _REMINDS, new)


def _matching(guards: list[Any], script: str) -> list[Any]:
    # Most calls lack a word of every guard, and need no parsing.
    likely = [g for g in guards if all(w.rpartition("/")[2] in script for w in g["words"])]
    if not likely:
        return []
    from .shell import commands, runs

    simple = commands(script)
    return [guard for guard in likely if any(runs(each, guard["words"]) for each in simple)]


def _in_scope(guards: list[Any], published: dict[str, Any], folder: str) -> list[Any]:
    """The global guards and those of a folder's project, unless the folder is excluded."""
    from ...client.filing import filing
    from ...client.repository import all_places_of

    folder = os.path.abspath(folder)
    project = filing(folder, "", published["places"]).project
    if excluded := published["excluded"]:
        names = (project, folder, os.path.realpath(folder), *all_places_of(folder))
        if any(re.search(each, f"{name}/", re.IGNORECASE) for each in excluded for name in names):
            return []
    return [guard for guard in guards if guard["project"] in (None, project)]


def _deny(event: dict[str, Any], order: str, guards: list[Any]) -> None:
    lines = {guard["bullet"]: guard["line"] for guard in guards}
    reason, name = "\n".join([f"{DENIAL} {order}", *lines.values()]), event["hook_event_name"]
    if name == "BeforeTool":
        reply({"decision": "deny", "reason": reason})
    else:
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        reply({"hookSpecificOutput": {"hookEventName": name, **denial}})
    os.makedirs(state("denials"), 0o700, exist_ok=True)
    for id in lines:
        handle = os.open(state("denials", id), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        os.write(handle, b"%d\n" % time.time())
        os.close(handle)
