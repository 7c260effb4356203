"""The MCP server: every operation that is marked as a tool."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext

from ...playbook.errors import UserError
from ..api import operations
from ..errors import explain
from ..operation import Operation
from ..schemas import function_of
from ..tools.operations import offered

INSTRUCTIONS = (
    "Lessons from earlier sessions in this project. Call recall with the task before you start, "
    "and with the error when a step fails. Cite the id of each lesson that you rely on. Call "
    "feedback when one proves right or wrong, and propose when you learn what would have saved "
    "you time. Keep the memory blocks current. `files` lists what the user attached, and "
    "conversation_search looks through past sessions."
)
_PROJECT = {"type": "string", "description": "A folder or a name. Leave out for the current one."}

Context = ServerRequestContext[Any, Any]
Use = Callable[[Context, str, dict[str, Any], str], Awaitable[str]]
"""Runs a tool with its arguments, in the project that the model named, if it named one."""


def server(use: Use, may: Callable[[Context, str], bool] | None = None) -> Server[Any]:
    """A server for any transport. `may` says which tools a request's sender is shown."""
    operations()  # registers the tools
    tools = [_described(name, operation) for name, operation in offered().items()]

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[t for t in tools if not may or may(context, t.name)])

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = dict(call.arguments or {})
        try:
            if not isinstance(project := arguments.pop("project", None) or "", str):
                raise UserError("`project` must be a folder or a name.")
            if project and call.name in offered() and not _roams(offered()[call.name]):
                raise UserError("This tool works only in the current project. Leave out `project`.")
            text, failed = await use(context, call.name, arguments, project), False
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


def _roams(operation: Operation) -> bool:
    """Whether a model may name another project: never for blocks, files or history."""
    takes = operation.arguments.__struct_fields__
    return "project" in takes and "agent" not in takes


def _described(name: str, operation: Operation) -> types.Tool:
    function = function_of(name, operation)
    if _roams(operation):
        function["parameters"]["properties"]["project"] = _PROJECT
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
