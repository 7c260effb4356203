"""The HTTP application: `POST /v1/NAME` for each operation, OTLP, MCP, metrics and health."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

import msgspec
from anyio import CapacityLimiter, to_thread
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...playbook.errors import UserError
from .. import schemas
from ..api import operations
from ..errors import explain
from ..log import failure
from ..operation import Access
from ..settings import Settings
from ..token_limits import Forbidden, limited_to
from ..tokens import Grant
from ..tools.sets import chosen
from . import mcp_server, otlp
from .gate import Gate, Identify, covers, json_object, require
from .metrics import Metrics

Perform = Callable[[str, dict[str, Any]], Any]
"""Performs an operation, or raises `UserError`. It is called in a thread, and may block."""

THREADS: dict[Access, int] = {"read": 16, "write": 4, "admin": 4}
"""Each kind has its own, so that a recall never queues behind a flood of traces."""


def app(
    perform: Perform, identify: Identify, settings: Settings, routes: Sequence[BaseRoute] = ()
) -> ASGIApp:
    """The application. Extra `routes`, such as a page's files, are served with no token."""
    api = _Api(
        perform, Gate(identify, settings.rate_limit, settings.max_body_mb << 20), settings.mcp_tools
    )
    served = Starlette(
        routes=[
            Route("/health", api.health),
            Route("/metrics", api.guarded("read", api.scrape)),
            Route("/openapi.json", api.guarded("read", api.describe)),
            Route("/mcp", api),
            Route("/v1/traces", api.guarded("write", api.traces), methods=["POST"]),
            *(
                Route(f"/v1/{name}", api.guarded(each.access, api.call, name), methods=["POST"])
                for name, each in operations().items()
            ),
            *routes,
        ],
        exception_handlers={HTTPException: _refusal},
        lifespan=lambda _: api.mcp.run(),
    )
    ours = {route.path for route in served.routes if isinstance(route, Route)}

    async def measured(scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = scope["path"] if scope["path"] in ours else "other"
                api.metrics.observe(route, message["status"], time.perf_counter() - began)
            await send(message)

        await served(scope, receive, sending)

    return measured


class _Api:
    def __init__(self, perform: Perform, gate: Gate, mcp_tools: tuple[str, ...]) -> None:
        self._mcp_tools = mcp_tools
        self._perform = perform
        self._gate = gate
        self._threads = {access: CapacityLimiter(count) for access, count in THREADS.items()}
        self.metrics = Metrics()
        self.mcp = StreamableHTTPSessionManager(
            mcp_server.server(self._use, self._shown),
            stateless=True,
            json_response=True,
            max_request_body_size=gate.max_body,
        )

    def guarded(
        self, access: Access, endpoint: Callable[..., Awaitable[Response]], *given: str
    ) -> Callable[[Request], Awaitable[Response]]:
        async def serve(request: Request) -> Response:
            request.state.grant = self._gate.admit(request, access)
            try:
                return await endpoint(request, *given)
            except UserError as error:
                raise HTTPException(
                    403 if isinstance(error, Forbidden) else 400, str(error)
                ) from error
            except HTTPException:
                raise
            except Exception as error:  # 503 has an exporter keep its batch and send it again
                failure("operation failed", error)
                raise HTTPException(503, explain(error)) from error

        return serve

    async def health(self, _: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def scrape(self, request: Request) -> Response:
        gauges = msgspec.to_builtins(await self._permitted(request.state.grant, "gauges", {}))
        return Response(self.metrics.exposition(gauges), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def describe(self, _: Request) -> Response:
        description = await asyncio.to_thread(schemas.openapi, operations())
        description["paths"]["/v1/traces"]["post"] |= otlp.DESCRIPTION
        return _json(description)

    async def traces(self, request: Request) -> Response:
        body = await self._gate.body(request)
        await self._run(
            request.state.grant,
            "write",
            lambda: self._perform("traces", otlp.arguments(request, body)),
        )
        return otlp.accepted(request)

    async def call(self, request: Request, name: str) -> Response:
        arguments = json_object(await self._gate.body(request))
        return _json(await self._permitted(request.state.grant, name, arguments))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """MCP's endpoint, which answers by itself."""
        request = Request(scope)
        request.state.grant = self._gate.admit(request, "read")
        try:
            chosen(self._tools(request))
        except UserError as error:
            raise HTTPException(400, str(error)) from error
        await self.mcp.handle_request(scope, receive, send)

    async def _use(self, context: mcp_server.Context, tool: str, arguments: dict[str, Any]) -> str:
        request: Any = context.request
        call = {
            name: request.query_params[name]
            for name in schemas.CALLERS_OWN
            if name in request.query_params
        }
        call |= {"tool": tool, "arguments": arguments, "tools": self._tools(request)}
        try:
            return await self._permitted(request.state.grant, "use", call)
        except HTTPException as error:
            raise UserError(error.detail) from error

    def _shown(self, context: mcp_server.Context) -> list[str]:
        request: Any = context.request
        tools = chosen(self._tools(request)).items()
        return [name for name, tool in tools if covers(request.state.grant, tool.access)]

    def _tools(self, request: Request) -> tuple[str, ...]:
        named = request.query_params.get("tools")
        return tuple(named.split(",")) if named else self._mcp_tools

    async def _permitted(self, grant: Grant, name: str, arguments: dict[str, Any]) -> Any:
        tool = operations().get(str(arguments.get("tool"))) if name == "use" else None
        access = (tool or operations()[name]).access
        require(grant, access)
        if grant.scope != "admin" and "agent" in operations()[name].arguments.__struct_fields__:
            # A name that anyone could claim would open any agent's blocks.
            arguments = arguments | {"agent": arguments.get("agent") or grant.name}
            if arguments["agent"] != grant.name:
                raise HTTPException(403, f"This token speaks only for the agent {grant.name}.")
        return await self._run(grant, access, partial(self._perform, name, arguments))

    async def _run(self, grant: Grant, access: Access, work: Callable[[], Any]) -> Any:
        with limited_to(grant.projects):  # the thread gets a copy of this context
            return await to_thread.run_sync(work, limiter=self._threads[access])


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


async def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if otlp.is_protobuf(request):
        return Response(otlp.status(error.detail), error.status_code, error.headers, otlp.PROTOBUF)
    return JSONResponse({"message": error.detail}, error.status_code, error.headers)
