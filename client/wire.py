"""Calls to the daemon over its Unix socket: one line of JSON out, lines of JSON back."""

from __future__ import annotations

import json
import os
import socket

from .places import state

TYPE_CHECKING = False  # importing `typing` would cost the hook a tenth of its time
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_RESULT = b'{"result":'


class DaemonDownError(ConnectionError):
    """No daemon is listening, so nothing was done."""


class RefusedError(Exception):
    """The daemon would not do what was asked, and says why."""


def encode(value: object) -> bytes:
    """JSON that the daemon can read, also when a text was cut in the middle of an emoji."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def at_socket(folder: str, act: Callable[[str], object]) -> None:
    """Bind or connect to the socket in a folder, even one too deep for a socket's address."""
    path = os.path.join(folder, "daemon.sock")
    if len(os.fsencode(path)) < 100:
        act(path)
        return
    handle = os.open(folder, os.O_RDONLY)
    try:
        act(f"/proc/self/fd/{handle}/daemon.sock")
    finally:
        os.close(handle)


def call(
    operation: str,
    arguments: dict[str, Any],
    timeout: float | None = None,
    progress: Callable[[str, int, int], object] | None = None,
) -> Any:
    """Have the daemon perform an operation, and return the result."""
    return json.loads(call_for_json(operation, arguments, timeout, progress))


def call_for_json(
    operation: str,
    arguments: dict[str, Any],
    timeout: float | None = None,
    progress: Callable[[str, int, int], object] | None = None,
) -> bytes:
    """Like `call`, but the result stays JSON."""
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(timeout)
        try:
            at_socket(state(), link.connect)
        except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError) as error:
            raise DaemonDownError("The sleeptime daemon is not running.") from error
        link.sendall(encode({"operation": operation, "arguments": arguments}) + b"\n")
        with link.makefile("rb", 1 << 18) as lines:
            for line in lines:
                if not line.endswith(b"\n"):
                    break
                if line.startswith(_RESULT):
                    return line[len(_RESULT) : -2]
                reply = json.loads(line)
                if "refusal" in reply:
                    raise RefusedError(reply["refusal"])
                if progress:
                    progress(*reply["progress"])
    raise ConnectionResetError("The daemon stopped before it answered.")
