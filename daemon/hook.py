"""What an agent is told at each of its hook events, by the daemon or from the snapshot."""

from pathlib import Path
from typing import Any

from ..client.places import state
from ..playbook.recall import Index
from ..playbook.render import render
from ..store import snapshot
from . import projects, settings


def advise(event: dict[str, Any], index: Index, chosen: settings.Settings) -> str:
    """The text for one event, which may be none."""
    match event.get("hook_event_name"):
        case "SessionStart" | "SubagentStart":
            return render(index.essentials(chosen.start_tokens, cap=True))
        case "UserPromptSubmit" | "BeforeAgent":
            return render(index.relevant(str(event.get("prompt")), chosen.prompt_tokens, cap=True))
        case "PostToolUseFailure":
            return render(index.fixes(str(event.get("error")), chosen.prompt_tokens, cap=True))
        case _:
            return ""


def from_snapshot(event: dict[str, Any]) -> str:
    """Answer without the daemon."""
    with snapshot.opened(Path(state("playbook.duckdb"))) as published:
        bullets = published.bullets(projects.resolve(event["cwd"], published.places()))
    return advise(event, Index(bullets), settings.load())
