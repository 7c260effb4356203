"""What the hook events of Claude Code, Codex and Gemini CLI mean."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NOTHING = "", ""


def moment_of(event: dict[str, Any]) -> tuple[str, str]:
    """Whether an event is a "start", a "prompt", a "failure" or none of them, and its text."""
    match event:
        case {"hook_event_name": "SessionStart" | "SubagentStart"}:
            return "start", ""
        case {"hook_event_name": "UserPromptSubmit" | "BeforeAgent", "prompt": str(prompt)}:
            # Claude Code announces the end of a background task as if it were a prompt.
            return _NOTHING if prompt.startswith("<task-notification>") else ("prompt", prompt)
        case {"hook_event_name": "PostToolUseFailure", "error": str(error)}:
            output = "" if event.get("is_interrupt") else _claude_error(error)
        case {"hook_event_name": "PostToolUse"}:
            output = _codex_error(event.get("tool_response"))
        case {"hook_event_name": "AfterTool"}:
            output = _gemini_error(event.get("tool_response"))
        case _:
            return _NOTHING
    return ("failure", output) if output.strip() else _NOTHING


def starts_afresh(event: dict[str, Any]) -> bool:
    """Whether the agent has dropped what it was told."""
    match event:
        case {"hook_event_name": "SessionStart", "source": "compact" | "clear"}:
            return True
        # Gemini CLI sends the "auto" kind before every turn, whether or not it then compresses.
        case {"hook_event_name": "PreCompress", "trigger": "manual"}:
            return True
        case _:
            return False


def _claude_error(error: str) -> str:
    return error.partition("\n")[2] if error.startswith("Exit code ") else error


def _codex_error(response: Any) -> str:
    """Codex gives a command's output with no exit code, so any of it may be an error."""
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
