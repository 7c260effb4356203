"""One hook event, answered. An agent waits for this, so it imports next to nothing."""

from __future__ import annotations

import os

from ...client import route, wire
from ...client.places import state
from . import teach
from .delivered import Told
from .events import context_of, moment_of, reply, starts_afresh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TIMEOUT_SECONDS = 0.3
"""Seconds to wait for the daemon before turning to the snapshot."""
REMOTE_PATIENCE = 1.5
MAX_TEXT = 40_000
HANDLED = "sleeptime, the user's memory tool, has handled this message and shown them the result."
ESCAPED = "Below, &lt; and &gt; stand for the less-than and greater-than signs. Type the signs."
"""Gemini CLI escapes both signs in all that a hook adds, which would break `2>&1` and `>=5`."""


def answer(event: dict[str, Any]) -> None:
    """Print the context to add, if there is any."""
    told = Told(*context_of(event))
    if starts_afresh(event):
        told.clear()
    moment, text = moment_of(event)
    if not moment:
        return
    if len(text) > MAX_TEXT:
        text = f"{text[: MAX_TEXT // 2]}\n{text[-MAX_TEXT // 2 :]}"
    if moment == "prompt" and (confirmation := teach.carry_out(event, text)):
        reply(_output(event, HANDLED) | {"systemMessage": confirmation})
        return
    known = told.read()
    advice = _advice(
        moment=moment,
        text=text.encode(errors="replace").decode(),
        project=os.path.abspath(event.get("cwd") or "."),
        told=known,
        agent=os.environ.get("SLEEPTIME_AGENT", ""),
    )
    notice = {"systemMessage": f"sleeptime: {advice['notice']}"} if advice.get("notice") else {}
    if advice["text"] or notice:
        reply(_output(event, advice["text"]) | notice)
    if advice["text"]:
        told.add([id for id in advice["ids"] if id not in known])


def _output(event: dict[str, Any], text: str) -> dict[str, Any]:
    """The context, as this agent takes it."""
    # Only Gemini CLI and Copilot CLI give the time, and only the first of them a transcript.
    timed = "timestamp" in event
    if timed and "transcript_path" in event and ("<" in text or ">" in text):
        text = text.replace("\n", f"\n{ESCAPED}\n", 1)
    context = {"additionalContext": text}
    nested = {"hookSpecificOutput": {"hookEventName": event.get("hook_event_name"), **context}}
    return nested | context if timed else nested  # Copilot CLI reads the top level


def _advice(**question: Any) -> dict[str, Any]:
    if os.environ.get("SLEEPTIME_URL"):  # this machine's snapshot is not that daemon's playbook
        return route.ask("hook", question, timeout=REMOTE_PATIENCE)
    try:
        return wire.call("hook", question, timeout=TIMEOUT_SECONDS)
    except (OSError, ValueError, wire.RefusedError):
        if not os.path.exists(state("playbook.duckdb")):
            raise
    import gc

    gc.disable()  # collecting would add a tenth to what follows, and the process ends after it
    from ...daemon.recall.hook import from_snapshot

    advice = from_snapshot(**question)
    return {"text": advice.text, "ids": advice.ids, "notice": advice.notice}
