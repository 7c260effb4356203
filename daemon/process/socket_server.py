"""Serves the operations on the Unix socket. Only the state folder's owner can reach it."""

import socket
import socketserver
import time
from contextlib import suppress
from typing import Any

import msgspec

from ...client.wire import at_socket
from ...playbook.errors import UserError
from .. import progress
from ..api import perform
from ..errors import explain
from ..log import failure
from ..runtime import Runtime

LIMIT = 256 << 20


class Request(msgspec.Struct):
    """One line from a client."""

    operation: str
    arguments: dict[str, Any] = {}


class SocketServer(socketserver.ThreadingUnixStreamServer):
    """A thread for each call, so that a hook never queues behind a slow command."""

    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.path = runtime.folder / "daemon.sock"
        super().__init__(str(self.path), _Call)

    def server_bind(self) -> None:
        self.path.unlink(missing_ok=True)
        at_socket(str(self.runtime.folder), self.socket.bind)

    def server_close(self) -> None:
        self.path.unlink(missing_ok=True)
        super().server_close()


class _Call(socketserver.StreamRequestHandler):
    _told = 0.0

    def handle(self) -> None:
        assert isinstance(self.server, SocketServer)
        progress.listener.set(self._progress)
        try:
            request = msgspec.json.decode(self.rfile.readline(LIMIT), type=Request)
            self._send(result=perform(self.server.runtime, request.operation, request.arguments))
        except msgspec.DecodeError as error:
            self._send(refusal=f"The request cannot be read: {error}.")
        except Exception as error:
            if not isinstance(error, UserError):
                failure("operation failed", error)
            self._send(refusal=explain(error))

    def _progress(self, label: str, done: int, total: int) -> None:
        if done >= total or time.monotonic() > self._told + 0.1:
            self._told = time.monotonic()
            self._send(progress=(label, done, total))

    def _send(self, **reply: object) -> None:
        with suppress(OSError):  # work that was asked for goes on when its caller leaves
            self.wfile.write(msgspec.json.encode(reply) + b"\n")
