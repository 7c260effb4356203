"""Calls sleeptime's tools over MCP, as an agent's host does. No daemon is needed.

Run:  python examples/mcp_client.py
"""

import asyncio
import os

from mcp import Client, StdioServerParameters


async def main():
    server = StdioServerParameters(
        command="sleeptime", args=["mcp", "--project", "example-shop"], env=dict(os.environ)
    )
    async with Client(server) as client:
        print("Tools:", *(tool.name for tool in (await client.list_tools()).tools))
        for tool, arguments in (
            ("propose", {"text": "Prices are stored in cents, so divide by 100 to show them."}),
            ("recall", {"query": "Migrate the database"}),
        ):
            print(f"{tool}: {(await client.call_tool(tool, arguments)).content[0].text}")


asyncio.run(main())
