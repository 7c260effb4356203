"""Writes a team's playbook. It runs in a command's process: the daemon's sandbox may forbid it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..publish.atomic_write import staged


def share(perform: Callable[[str, dict[str, Any]], Any], arguments: dict[str, Any]) -> Any:
    """Write what `draft_shared` makes of some arguments, hand the bullets over, and return it."""
    draft = perform("draft_shared", arguments)
    if draft["new"] != draft["old"]:
        with staged({Path(draft["path"]): (draft["old"].encode(), draft["new"].encode())}, 0o644):
            pass
    perform("hand_over", {"folder": arguments["folder"], "ids": draft["ids"]})
    return draft
