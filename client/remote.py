"""Calls to a daemon on another machine, over HTTP."""

import json
import os
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, Self
from urllib.parse import quote, urlsplit

from .repository import places_of
from .wire import DaemonDownError, RefusedError, encode


class UnacceptableError(RefusedError):
    """The fault is in the request itself, so it is no use to send it again."""


class ForbiddenError(RefusedError):
    """The token does not reach that far, though another one may."""


@dataclass(frozen=True)
class Remote:
    """A daemon's address, and a token for it."""

    url: str
    token: str = field(repr=False)

    @classmethod
    def named(cls, url: str = "", token: str = "") -> Self:
        """The daemon that these name, or else SLEEPTIME_URL and SLEEPTIME_TOKEN."""
        url = (url or os.environ.get("SLEEPTIME_URL", "")).strip().rstrip("/")
        return cls(url, (token or os.environ.get("SLEEPTIME_TOKEN", "")).strip())

    def call(self, operation: str, arguments: dict[str, Any], timeout: float | None = None) -> Any:
        """Have the daemon perform an operation. A folder is resolved here, where it exists."""
        if isinstance(project := arguments.get("project"), str) and os.path.isabs(project):
            arguments = arguments | {"project": places_of(project)[0]}
        return self.post(operation, encode(arguments), timeout)

    def post(self, operation: str, body: bytes, timeout: float | None) -> Any:
        """Send arguments that are JSON already. No redirect is followed with the token."""
        if not self.token or not (self.token.isascii() and self.token.isprintable()):
            raise RefusedError("Set SLEEPTIME_TOKEN to a token from `sleeptime token create`.")
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        link, base = self._connection(timeout)
        try:
            with closing(link):
                link.request("POST", f"{base}/v1/{quote(operation, safe='')}", body, headers)
                response = link.getresponse()
                status, answer = response.status, response.read()
        except (OSError, HTTPException) as error:
            raise DaemonDownError(f"No answer from sleeptime at {link.host}: {error}") from error
        kind = UnacceptableError if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE else RefusedError
        with suppress(ValueError, LookupError, TypeError):
            if status == HTTPStatus.OK:
                return json.loads(answer)
            problem = json.loads(answer)["message"]
            if status == HTTPStatus.FORBIDDEN:
                raise ForbiddenError(problem)
            raise (UnacceptableError if status == HTTPStatus.BAD_REQUEST else kind)(problem)
        # A proxy's 400 is about how we reach it, and says nothing against the request.
        raise kind(f"{link.host} answered with status {status}, and not as sleeptime does.")

    def _connection(self, timeout: float | None) -> tuple[HTTPConnection, str]:
        with suppress(ValueError, HTTPException):
            parts = urlsplit(self.url)
            if parts.hostname and parts.scheme in ("http", "https"):
                kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
                port = parts.port or kind.default_port
                return kind(parts.hostname, port, timeout=timeout), parts.path
        raise RefusedError("SLEEPTIME_URL must be an address such as https://memory.example:4318.")
