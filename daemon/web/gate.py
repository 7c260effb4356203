"""What every request must pass: a token, its scope, its rate and the limit on bodies."""

import asyncio
import gzip
import io
import time
import zlib
from collections.abc import Callable
from typing import Any, get_args
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from ...adapters.decode import values
from ..operation import Access
from ..tokens import Grant

Identify = Callable[[str], Grant | None]

TIMEOUT_SECONDS = 60
"""For a body to arrive."""


def covers(grant: Grant, access: Access) -> bool:
    """Whether a token may do something. Each scope takes in those before it."""
    return get_args(Access).index(grant.scope) >= get_args(Access).index(access)


def require(grant: Grant, access: Access) -> None:
    """Refuse a token whose scope is too narrow."""
    if not covers(grant, access):
        raise HTTPException(403, f"This takes a {access} token, and yours can only {grant.scope}.")


class Gate:
    """`rate` is the requests a second that each token may make, in bursts of as many."""

    def __init__(self, identify: Identify, rate: int, max_body: int) -> None:
        self._identify = identify
        self._rate = rate
        self.max_body = max_body
        self._buckets: dict[str, tuple[float, float]] = {}

    def admit(self, request: Request, access: Access) -> Grant:
        """The sender of a request, if it may be served now."""
        origin = request.headers.get("origin")
        if origin and urlsplit(origin).netloc != request.headers.get("host"):
            raise HTTPException(403, "Pages of other origins may not call this server.")
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        grant = self._identify(token.strip()) if scheme.lower() == "bearer" else None
        if grant is None:
            advice = "Send `Authorization: Bearer TOKEN`, with one from `sleeptime token create`."
            problem = f"The token is {'not known' if token else 'missing'}. {advice}"
            raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
        now = time.monotonic()
        left, then = self._buckets.get(grant.name, (self._rate, now))
        left = min(self._rate, left + (now - then) * self._rate)
        if left < 1:
            problem = f"This token is past `rate_limit`, {self._rate} requests a second."
            raise HTTPException(429, problem, {"Retry-After": "1"})
        self._buckets[grant.name] = (left - 1, now)
        require(grant, access)
        return grant

    async def body(self, request: Request) -> bytes:
        """A request's body, unpacked. Neither form is ever held beyond the limit."""
        encoding = request.headers.get("content-encoding", "identity").lower()
        if encoding not in ("identity", "gzip", "deflate"):
            raise HTTPException(415, "Compress the body with gzip, or not at all.")
        self._limit(int(request.headers.get("content-length", 0)))
        data = bytearray()
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                async for chunk in request.stream():
                    data += chunk
                    self._limit(len(data))
        except (TimeoutError, ClientDisconnect) as error:
            raise HTTPException(408, "The body did not arrive.") from error
        if encoding == "identity":
            return bytes(data)
        return await asyncio.to_thread(self._unpack, data, encoding)

    def _unpack(self, packed: bytearray, encoding: str) -> bytes:
        try:
            if encoding == "gzip":
                data = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(self.max_body + 1)
            else:
                data = zlib.decompressobj().decompress(packed, self.max_body + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise HTTPException(400, f"The body is not valid {encoding}.") from error
        self._limit(len(data))
        return data

    def _limit(self, size: int) -> None:
        if size > self.max_body:
            limit = f"`max_body_mb`, {self.max_body >> 20} MiB"
            raise HTTPException(413, f"The body is past {limit}. Send less at a time.")


def json_object(body: bytes) -> dict[str, Any]:
    """The one JSON object in a body. No body counts as an empty one."""
    try:
        (value,) = values(body) if body else [dict[str, Any]()]
        return {**value}
    except (ValueError, TypeError) as error:
        raise HTTPException(400, "The body must be one JSON object.") from error
