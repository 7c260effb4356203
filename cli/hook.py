"""`sleeptime-hook`: an agent's event on stdin, context on stdout. It always exits 0."""

import json
import os
import sys

from ..client.wire import call


def main() -> None:
    """Answer one event."""
    try:
        event = json.loads(sys.stdin.buffer.read())
        event["cwd"] = event.get("cwd") or os.getcwd()
        try:
            text = call("hook", {"event": event}, timeout=0.3)
        except OSError:
            from ..daemon.hook import from_snapshot

            text = from_snapshot(event)
        if text:
            output = {"hookEventName": event["hook_event_name"], "additionalContext": text}
            print(json.dumps({"hookSpecificOutput": output}), flush=True)
    finally:
        os._exit(0)  # any other code could block the user's prompt
