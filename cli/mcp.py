"""`mcp`."""

from typing import Any

import click

from ..client import wire
from ..playbook.errors import UserError
from .command import agent_option, here_option, sleeptime
from .context import tools_option
from .perform import perform_as_agent

TIMEOUT_SECONDS = 20.0
"""An agent is better off with an error than with a wait until a backfill ends."""


@sleeptime.command()
@here_option
@agent_option
@tools_option("Default: the `mcp_tools` setting.")
@click.option("--user", metavar="ID", default="", help="Whom the agent serves. Default: you.")
def mcp(project: str, agent: str, tools: list[str] | None, user: str) -> None:
    """Serve recall, feedback and the other tools to an agent, over MCP on stdio.

    It works with the daemon up or down, and with the one at SLEEPTIME_URL if that is set.
    """
    import asyncio
    from uuid import uuid4

    from mcp.server.stdio import stdio_server

    from ..daemon import api, settings
    from ..daemon.tools.sets import chosen
    from ..daemon.web.mcp_server import server

    api.operations()  # registers the tools
    shown = list(chosen(tools or settings.load().mcp_tools))
    session = f"mcp-{uuid4()}"  # an agent starts one server for each of its sessions
    own = {"project": project, "session": session, "agent": agent, "tools": shown}
    own |= {"user": user, "history": "own" if user else "owner"}

    async def use(_: object, tool: str, arguments: dict[str, Any]) -> str:
        call = {"tool": tool, "arguments": arguments, **own}
        try:
            return await asyncio.to_thread(perform_as_agent, "use", call, TIMEOUT_SECONDS)
        except (wire.RefusedError, ConnectionError, TimeoutError) as error:
            raise UserError(str(error)) from error

    async def serve() -> None:
        served = server(use, lambda _: shown)
        async with stdio_server() as (reading, writing):
            await served.run(reading, writing, served.create_initialization_options())

    asyncio.run(serve())
