"""The MCP server: the operations that are marked as tools."""

from collections.abc import Awaitable, Callable, Iterable
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext

from ...playbook.errors import UserError
from ..api import operations
from ..errors import explain
from ..operation import Operation
from ..schemas import function_of

INSTRUCTIONS = (
    "Lessons from earlier sessions in this project. Call recall with the task before you start, "
    "and with the error when a step fails. Cite the id of each lesson that you rely on. Call "
    "feedback when one proves right or wrong, and propose when you learn what would have saved "
    "you time."
)

Context = ServerRequestContext[Any, Any]
Use = Callable[[Context, str, dict[str, Any]], Awaitable[str]]
"""Runs a tool with a model's arguments, in the project that the server was started for."""


def server(use: Use, shown: Callable[[Context], Iterable[str]]) -> Server[Any]:
    """A server for any transport. `shown` names the tools that a request's sender gets."""
    tools = {name: _described(name, each) for name, each in operations().items() if each.tool}

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tools[name] for name in shown(context)])

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = dict(call.arguments or {})
        try:
            if arguments.get("project"):  # or this project's answer would pass for the other's
                raise UserError("This tool works only in the current project. Leave out `project`.")
            text, failed = await use(context, call.name, arguments), False
        except Exception as error:
            text, failed = explain(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    return Server(
        "sleeptime",
        version=version("sleeptime"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _described(name: str, operation: Operation) -> types.Tool:
    function = function_of(name, operation)
    return types.Tool(
        name=name,
        description=function["description"],
        input_schema=function["parameters"],
        annotations=types.ToolAnnotations(
            read_only_hint=operation.tool == "reads",
            idempotent_hint=operation.tool in ("reads", "repeatable"),
            destructive_hint=operation.tool == "overwrites",
            open_world_hint=False,
        ),
    )
