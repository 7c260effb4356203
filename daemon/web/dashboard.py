"""The dashboard's server: the page's files and the operations, for this machine's owner alone."""

import asyncio
import hmac
import os
import secrets
from collections.abc import Callable
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...playbook.errors import UserError
from ..settings import Settings
from ..share.write import share
from ..tokens import Grant
from .app import Perform, app
from .gate import Gate, json_object
from .listener import Listener

HEADERS = {
    # With Trusted Types and no policy, the browser refuses to parse any string as HTML.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",  # or forgotten text would live on in the browser's cache
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Dashboard:
    """It listens on loopback once it is made.

    A link ends up in the browser's history, so it holds only a ticket, which the page trades once
    for the token. `renewed` is then called with the next link.
    """

    def __init__(
        self, perform: Perform, settings: Settings, port: int, renewed: Callable[[str], object]
    ) -> None:
        self._token, self._ticket = _secret(), _secret()
        self._perform, self._renewed, self._folder = perform, renewed, os.getcwd()
        self._gate = Gate(self._token_holder, settings.rate_limit, settings.max_body_mb << 20)
        self._door = Gate(self._ticket_holder, settings.rate_limit, 0)
        routes = [
            Route("/enter", self._enter, methods=["POST"]),
            Route("/share", self._share, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True)),
        ]
        served = app(perform, self._token_holder, settings, routes)
        # Any other host name is a site that has pointed its DNS at this machine.
        local = TrustedHostMiddleware(served, ["127.0.0.1", "localhost"])
        self._listener = Listener(_with_headers(local), f"127.0.0.1:{port}")

    @property
    def link(self) -> str:
        """The address that lets one browser in. Browsers send what follows `#` to no server."""
        return f"{self._listener.url}/#ticket={self._ticket}"

    def close(self) -> None:
        """Stop listening."""
        self._listener.close()

    def _ticket_holder(self, given: str) -> Grant | None:
        return _owner(given, self._ticket)

    def _token_holder(self, given: str) -> Grant | None:
        return _owner(given, self._token)

    async def _enter(self, request: Request) -> Response:
        self._door.admit(request, "admin")
        self._ticket = _secret()
        self._renewed(self.link)
        return JSONResponse({"token": self._token, "folder": self._folder})

    async def _share(self, request: Request) -> Response:
        self._gate.admit(request, "admin")
        arguments = json_object(await self._gate.body(request))
        try:
            return JSONResponse(await asyncio.to_thread(share, self._perform, arguments))
        except UserError as error:
            raise HTTPException(400, str(error)) from error


def _secret() -> str:
    return secrets.token_urlsafe(32)


def _owner(given: str, secret: str) -> Grant | None:
    right = hmac.compare_digest(given.encode(), secret.encode())
    return Grant("dashboard", "admin") if right else None


def _with_headers(inner: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await inner(scope, receive, sending)

    return serve
