"""A prompt that starts "remember: ..." or is "forget: ID", carried out at once."""

from __future__ import annotations

import json
import os
import re
import sys

from ...client.chat import CLAUDE_INTERACTIVE, REMEMBER, codex_interactive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PATIENCE = 2.3
"""Seconds to wait for the result. The hook's own deadline is 3."""
_FORGET = r"forget ?: *(\[?(?:st-)?\d+\]?)\.?\Z"


def carry_out(event: dict[str, Any], prompt: str) -> str:
    """The confirmation to show, or nothing if the prompt is no such order of a person's."""
    if prompt.startswith("<hook_context>"):  # Gemini CLI puts the start's text first
        prompt = prompt.partition("</hook_context>")[2]
    prompt = prompt.strip()
    if {":", "\uff1a"}.isdisjoint(prompt[:20]):  # most prompts need no pattern compiled
        return ""
    if found := re.match(_FORGET, prompt, re.IGNORECASE):
        operation, arguments = "chat_forget", {"id": found[1]}
    elif re.match(REMEMBER, prompt, re.IGNORECASE):
        session = str(event.get("session_id") or "")
        operation, arguments = "chat_remember", {"prompt": prompt, "session": session}
    else:
        return ""
    if not _typed(event, prompt):
        return ""
    return _perform(operation, arguments | {"project": os.path.abspath(event.get("cwd") or ".")})


def _typed(event: dict[str, Any], prompt: str) -> bool:
    """Whether a person typed the prompt, by the signs that the agent's adapter goes by."""
    log = event.get("transcript_path")
    try:
        if event.get("agent_id") or event.get("parent_agent_id"):
            return False
        if log and event["hook_event_name"] == "BeforeAgent":
            # Gemini CLI keeps a history of what was typed, beside its folder of logs.
            with open(os.path.join(os.path.dirname(os.path.dirname(log)), "logs.json")) as file:
                own = [row for row in json.load(file) if row["sessionId"] == event["session_id"]]
            return own[-1]["message"].strip() == prompt
        if log and "turn_id" in event:
            with open(log, "rb") as file:
                header = json.loads(file.readline())["payload"]
            return codex_interactive(header["source"], header["originator"])
    except (OSError, ValueError, LookupError, TypeError):
        return False
    # Copilot CLI and OpenCode do not show who wrote a prompt.
    if ("timestamp" in event and not log) or event.get("author_unknown"):
        return False
    return os.environ.get("CLAUDE_CODE_ENTRYPOINT", "cli") in CLAUDE_INTERACTIVE


def _perform(operation: str, arguments: dict[str, str]) -> str:
    """In a process that outlives the hook, since it may have to open the store or wait for it."""
    import subprocess

    process = subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.teach_process", operation],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    sent = json.dumps(arguments, ensure_ascii=False).encode(errors="replace")
    try:
        said = process.communicate(sent, PATIENCE)[0].decode()
    except subprocess.TimeoutExpired:
        said = "Still saving that. `sleeptime history` will show it."
    return f"sleeptime: {said or 'That failed. Run `sleeptime doctor`.'}"
