"""Serves an application on a TCP port, in a thread of its own."""

import logging
import socket
import ssl
import threading
from urllib.parse import urlsplit

import uvicorn
from starlette.types import ASGIApp

from ...playbook.errors import UserError


class Listener:
    """It listens once it is made. `address` is `HOST:PORT`, or a port on loopback; 0 picks one."""

    def __init__(self, app: ASGIApp, address: str, certificate: str = "", key: str = "") -> None:
        for name in ("uvicorn", "mcp"):  # their warnings quote requests
            logging.getLogger(name).addHandler(logging.NullHandler())
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            lifespan="on",
            timeout_graceful_shutdown=3,
            ssl_certfile=certificate or None,
            ssl_keyfile=key or None,
        )
        check_certificate(certificate, key)
        config.load()
        bound = bind(address)
        self.host, port = bound.getsockname()[:2]
        host = f"[{self.host}]" if ":" in self.host else self.host
        self.url = f"{'https' if certificate else 'http'}://{host}:{port}"
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([bound],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Finish the requests in hand, and free the port."""
        self._server.should_exit = True
        self._thread.join(5)


def check_certificate(certificate: str, key: str) -> None:
    """Refuse TLS files that cannot be served."""
    try:
        if certificate or key:
            # Without a password OpenSSL would wait at the terminal for one.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key or None, "no prompt")
    except OSError as error:
        raise UserError(
            f"Cannot use `tls_certificate` ({certificate}) and `tls_key` ({key}): {error}. "
            "They must be PEM files, and the key must have no password."
        ) from error


def bind(address: str) -> socket.socket:
    """Open the port that a `listen` setting names."""
    try:
        parts = urlsplit(f"//127.0.0.1:{address}" if address.isdecimal() else f"//{address}")
        if not parts.hostname or parts.port is None or parts.path:
            raise ValueError(address)
        family = socket.AF_INET6 if ":" in parts.hostname else socket.AF_INET
        bound = socket.create_server((parts.hostname, parts.port), family=family, backlog=2048)
    except ValueError as error:
        raise UserError(f'`listen` is {address!r}. Write it as "0.0.0.0:4318".') from error
    except OSError as error:
        raise UserError(
            f"Cannot listen on {address}: {error.strerror}. Change `listen`."
        ) from error
    # Else each answer on a kept connection waits 40 ms between its head and its body.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound
