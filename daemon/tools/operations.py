"""The operations that a model may call, for MCP and for any agent loop."""

from typing import Any

import msgspec

from ...playbook.errors import UserError
from ..operation import REGISTERED, Operation, operation
from ..runtime import Runtime
from ..schemas import function_of


def offered() -> dict[str, Operation]:
    """The operations that are marked as tools."""
    return {name: each for name, each in sorted(REGISTERED.items()) if each.tool}


@operation("read")
def tools(runtime: Runtime) -> list[dict[str, Any]]:
    """The tools, in function-calling form."""
    return [{"type": "function", "function": function_of(*each)} for each in offered().items()]


@operation("read")
def use(
    runtime: Runtime,
    tool: str,
    arguments: dict[str, Any],
    project: str = "",
    session: str = "",
    agent: str = "",
) -> str:
    """Run a model's call of a tool, and return the text to answer it with.

    It takes the access that the tool takes. The project, session and agent are the caller's to say,
    whatever the model put in its arguments.
    """
    if tool not in offered():
        raise UserError(f"There is no tool {tool!r}. The tools are {', '.join(offered())}.")
    takes = offered()[tool].arguments.__struct_fields__
    context = {"project": project, "session": session, "agent": agent}
    given = {name: value for name, value in arguments.items() if value is not None}
    result = offered()[tool](runtime, given | {k: v for k, v in context.items() if k in takes})
    text = getattr(result, "text", result)
    return (text or "Nothing.") if isinstance(text, str) else msgspec.json.encode(result).decode()
