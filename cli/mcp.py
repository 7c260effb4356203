"""`mcp`."""

from typing import Any

from ..client import wire
from ..playbook.errors import UserError
from .command import agent_option, here_option, perform_as_agent, sleeptime

TIMEOUT_SECONDS = 20.0
"""Seconds. An agent is better off with an error than with a wait until a backfill ends."""


@sleeptime.command()
@here_option
@agent_option
def mcp(project: str, agent: str) -> None:
    """Serve recall, feedback and the other tools to an agent, over MCP on stdio.

    It works with the daemon up or down, and with the one at SLEEPTIME_URL if that is set.
    """
    import asyncio
    from uuid import uuid4

    from mcp.server.stdio import stdio_server

    from ..client.repository import folder_or_name
    from ..daemon.web.mcp_server import server

    session = f"mcp-{uuid4()}"  # an agent starts one server for each of its sessions

    async def use(_: object, tool: str, arguments: dict[str, Any], named: str) -> str:
        where = folder_or_name(named) or project
        call = {"tool": tool, "arguments": arguments, "project": where, "session": session}
        call["agent"] = agent
        try:
            return await asyncio.to_thread(perform_as_agent, "use", call, TIMEOUT_SECONDS)
        except (wire.RefusedError, ConnectionError, TimeoutError) as error:
            raise UserError(str(error)) from error

    async def serve() -> None:
        tools = server(use)
        async with stdio_server() as (reading, writing):
            await tools.run(reading, writing, tools.create_initialization_options())

    asyncio.run(serve())
