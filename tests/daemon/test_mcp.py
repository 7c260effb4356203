"""The MCP server, through the SDK's own client."""

import asyncio
import json
import os
import subprocess
import sys

import httpx2
import pytest
from hosts import EXAMPLES, repository
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from product import BIN, ask, data


def stdio(folder, **variables):
    command = str(BIN / "sleeptime")
    return StdioServerParameters(
        command=command, args=["mcp"], cwd=folder, env=os.environ | variables
    )


async def said(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result
    return result.content[0].text


@pytest.mark.slow
def test_stdio_serves_the_current_project_with_the_daemon_down_and_then_up(home, daemon):
    inside = repository(home / "shop")

    async def session():
        async with Client(stdio(inside), mode="legacy") as client:
            hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
            assert hints["recall"].read_only_hint
            for name in ("feedback", "propose"):
                assert (hints[name].read_only_hint, hints[name].destructive_hint) == (False, False)
            assert "recall" in client.instructions
            assert await said(client, "recall") == "Nothing."
            # The server is running, yet another command gets the database.
            id = data("add", "Prices are in cents.", cwd=home / "shop")["id"]
            assert f"[{id}] Prices" in await said(client, "recall")
            daemon()
            assert f"[{id}] Prices" in await said(client, "recall")
            for made_up in "abc":
                counted = await said(client, "feedback", id=id, verdict="helpful", session=made_up)
            assert json.loads(counted)["helpful"] == 1
            assert "held" in await said(client, "propose", text="Stock is per warehouse.")
            assert "no bullet" in await said(
                client, "feedback", id="9", verdict="helpful", fails=True
            )
            assert "verdict" in await said(client, "feedback", id=id, fails=True)
            assert "no tool" in await said(client, "forget", text="Prices", fails=True)

    asyncio.run(session())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_over_http_a_read_token_can_only_recall(serve, mode):
    served = serve()
    id = ask("add", text="Prices are in cents.", project="shop")["id"]

    async def session(scope):
        headers = {"Authorization": f"Bearer {served.tokens[scope]}"}
        async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
            transport = streamable_http_client(f"{served.url}/mcp?project=shop", http_client=http)
            async with Client(transport, mode=mode) as client:
                assert id in await said(client, "recall")
                names = {tool.name for tool in (await client.list_tools()).tools}
                assert ("propose" in names) == (scope == "write")
                return await said(client, "propose", text="Stock is low.", fails=scope == "read")

    assert "takes a write token" in asyncio.run(session("read"))
    assert "held" in asyncio.run(session("write"))
    assert served.send("/mcp", {}, scope=None)[0] == 401


@pytest.mark.slow
def test_stdio_reaches_a_remote_daemon_and_says_when_it_is_down(home, serve):
    served = serve()
    ask("add", text="Prices are in cents.", project="git.example/team/shop")
    clone = repository(home / "clone", "https://git.example/team/shop.git")

    async def session():
        elsewhere = served.environment("read") | {"SLEEPTIME_HOME": str(home / "other")}
        async with Client(stdio(clone, **elsewhere)) as client:
            assert "Prices" in await said(client, "recall")
            served.process.kill()
            served.process.wait()
            assert "No answer" in await said(client, "recall", fails=True)

    asyncio.run(session())


@pytest.mark.slow
def test_the_example_runs():
    path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, EXAMPLES / "mcp_client.py"]
    assert b'"held"' in subprocess.check_output(command, env=os.environ | path)
