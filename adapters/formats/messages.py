"""One chat message, in the shapes of OpenAI, Anthropic, Google, LangChain and OpenTelemetry."""

from ...playbook.trace import Kind
from ..adapter import Record
from ..entry import Entry
from ..fields import first, listed, mapping, mappings, string, text_of
from .results import add_result

ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "gpt", "agent"), "assistant"),
    **dict.fromkeys(("tool", "function", "toolresult", "observation", "ipython"), "tool"),
}
CALLS = ("tool_use", "tool_call", "tool-call", "toolCall", "function_call", "custom_tool_call")
RESULTS = (
    "tool_result",
    "tool-result",
    "tool_call_response",
    "function_call_output",
    "custom_tool_call_output",
)
CALL_IDS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId", "id")


def role_of(message: Record) -> str:
    """One of system, user, assistant and tool; or nothing, if this is no message."""
    kind = string(message.get("type"))
    if kind in CALLS:
        return "assistant"
    if kind in RESULTS:
        return "tool"
    role = string(first(message, "role", "from")) or (kind if "content" in message else "")
    return ROLES.get(role.lower(), "")


def unknown_role(message: Record) -> str:
    """The role of a message that `role_of` cannot place, or nothing."""
    role = string(message.get("role"))
    # mini-swe-agent ends a run with an "exit" message, which repeats its submission.
    return "" if role_of(message) or role == "exit" else role


def content_of(message: Record) -> object:
    """A message's text or blocks."""
    return first(message, "content", "parts", "text", "value", "message")


def add_message(entry: Entry, message: Record) -> None:
    """Add all that a message holds."""
    role, content = role_of(message), content_of(message)
    if message.get("requestor") == "user":  # a simulated user's own tools
        return
    if role == "system":
        entry.told(text_of(content))
    elif role == "assistant":
        if message.get("type") in CALLS:
            _call(entry, message)
            return
        entry.say(Kind.AGENT, text_of(content))
        # LangChain gives each call twice: as a block, and in a list.
        for call in mappings(first(message, "tool_calls", "function_call")) or _calls(content):
            _call(entry, call)
    elif role and (results := _results(content)):
        for result in results:
            _result(entry, result)
        if role == "user":
            entry.say(Kind.USER, text_of(content))
    elif role == "tool":
        _result(entry, message)
    elif role == "user":
        entry.say(Kind.USER, text_of(content).removesuffix("###STOP###"))


def _blocks(content: object, types: tuple[str, ...], *wrappers: str) -> list[Record]:
    found = (
        block if block.get("type") in types else mapping(first(block, *wrappers))
        for block in mappings(content)
    )
    return [block for block in found if block]


def _calls(content: object) -> list[Record]:
    return _blocks(content, CALLS, "functionCall", "function_call", "toolUse")


def _results(content: object) -> list[Record]:
    return _blocks(content, RESULTS, "functionResponse", "function_response", "toolResult")


def _call(entry: Entry, call: Record) -> None:
    function = call | mapping(call.get("function"))
    tool = string(first(function, "name", "toolName", "tool_name", "tool", "function"))
    arguments = first(function, "arguments", "input", "args", "parameters")
    entry.call(string(first(call, *CALL_IDS)), tool, arguments)


def _result(entry: Entry, result: Record) -> None:
    call = first(result, *CALL_IDS) or next(iter(listed(result.get("tool_call_ids"))), "")
    output = first(result, "content", "output", "result", "response", "text", "value", "parts")
    add_result(entry, string(call), output, result)
