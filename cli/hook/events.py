"""The coding agents' hook events: reading one, and what it means."""

from __future__ import annotations

import json
import os
import select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_EVENT = 32 << 20
_SHELLS = ("Bash", "run_shell_command")
_NOTHING = "", ""
_TAIL = 2 << 20


def read() -> dict[str, Any]:
    """The event on stdin, which an agent may leave open after writing."""
    data = bytearray()
    while len(data) < MAX_EVENT and select.select([0], [], [], 1)[0]:
        if not (chunk := os.read(0, 1 << 20)):
            break
        data += chunk
        if chunk.rstrip().endswith(b"}") and not select.select([0], [], [], 0.02)[0]:
            try:
                return _decode(data)
            except ValueError:
                continue
    return _decode(data)


def _decode(data: bytearray) -> dict[str, Any]:
    return json.loads(data.decode(errors="replace").removeprefix("\ufeff"))


def reply(output: dict[str, Any]) -> None:
    """Answer the event."""
    os.write(1, json.dumps(output).encode() + b"\n")


def shell_call(event: dict[str, Any]) -> str:
    """The script that an agent is about to run, if that is what the event announces."""
    match event:
        case {
            "hook_event_name": "PreToolUse" | "BeforeTool",
            "tool_name": tool,
            "tool_input": {"command": str(script)},
        } if tool in _SHELLS:
            return script
        case _:
            return ""


def moment_of(event: dict[str, Any]) -> tuple[str, str]:
    """Whether an event is a "start", a "prompt", a "failure" or none of them, and its text."""
    match event:
        case {"hook_event_name": "SessionStart" | "SubagentStart"}:
            return "start", ""
        case {"agentName": str(), "parent_agent_id": str(), "sessionId": str()}:
            return "start", ""  # Copilot CLI's SubagentStart, which does not name its event
        case {"hook_event_name": "UserPromptSubmit" | "BeforeAgent", "prompt": str(prompt)}:
            # Claude Code announces the end of a background task as if it were a prompt.
            return _NOTHING if prompt.startswith("<task-notification>") else ("prompt", prompt)
        case {"hook_event_name": "PostToolUseFailure", "error": str(error)}:
            output = "" if event.get("is_interrupt") else _claude_error(error)
        case {"hook_event_name": "PostToolBatch", "tool_calls": [*calls]}:
            output = "\n".join(filter(None, map(_claude_refusal, calls)))
        case {"hook_event_name": "PostToolUse", "tool_result": {"text_result_for_llm": str(text)}}:
            output = _copilot_error(text)
        case {"hook_event_name": "PostToolUse"}:
            output = "" if _codex_succeeded(event) else _codex_error(event.get("tool_response"))
        case {"hook_event_name": "AfterTool"}:
            output = _gemini_error(event.get("tool_response"))
        case _:
            return _NOTHING
    return ("failure", output) if output.strip() else _NOTHING


def context_of(event: dict[str, Any]) -> tuple[object, object]:
    """The session and the subagent. Copilot CLI gives a subagent's session in two ways."""
    return event.get("parent_agent_id") or event.get("session_id"), event.get("agent_id")


def starts_afresh(event: dict[str, Any]) -> bool:
    """Whether the agent has dropped what it was told."""
    match event:
        case {"hook_event_name": "SessionStart", "source": "compact" | "clear"}:
            return True
        case {"hook_event_name": "PreCompact"}:
            return True
        # Gemini CLI sends the "auto" kind before every turn, whether or not it then compresses.
        case {"hook_event_name": "PreCompress", "trigger": "manual"}:
            return True
        case _:
            return False


def _claude_error(error: str) -> str:
    return error.partition("\n")[2] if error.startswith("Exit code ") else error


def _claude_refusal(call: Any) -> str:
    """A call that Claude Code rejects, such as an edit of missing text, fires no other hook."""
    response = str(call.get("tool_response"))
    error = response.removeprefix("<tool_use_error>")
    return "" if error == response else error.removesuffix("</tool_use_error>")


def _copilot_error(text: str) -> str:
    """A failed command counts as a success there: only its last line gives it away."""
    output, _, last = text.rpartition("<")
    _, exited, code = last.partition(" with exit code ")
    return output if exited and code != "0>" else ""


def _codex_succeeded(event: dict[str, Any]) -> bool:
    """Codex gives a hook no exit code, but has as a rule just written it to the log."""
    try:
        with open(event["transcript_path"], "rb") as log:
            log.seek(max(0, log.seek(0, 2) - _TAIL))
            _, found, after = log.read().rpartition(f'"id":"{event["tool_use_id"]}"'.encode())
    except (OSError, KeyError, TypeError):
        return False
    return bool(found) and b'"exit_code":0' in after.partition(b"\n")[0]


def _codex_error(response: Any) -> str:
    """With no exit code, any output may be an error."""
    if isinstance(response, str):
        return response
    if response and response.get("isError"):
        return "\n".join(block.get("text", "") for block in response["content"])
    return ""


def _gemini_error(response: Any) -> str:
    """A failed command counts as a success there: only a line after its output gives it away."""
    output, _, code = str(response.get("llmContent")).rpartition("\nExit Code: ")
    if output and not code.startswith("0"):
        return output.partition("Output: ")[2] or output
    match response:
        case {"error": {"message": str(message)} | str(message)}:
            return message
        case _:
            return ""
