"""A scripted, OpenAI-compatible language model on the loopback interface.

def test_something(model):  # the fixture also sets SLEEPTIME_MODEL and SLEEPTIME_API_BASE
    model.script = lambda request: {"lessons": []} if "x" in request.user else Failure(429)
"""

import ctypes
import json
import os
import socket
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from scripted_agent import raise_loopback

NAME = "openai/scripted"


@dataclass(frozen=True)
class Request:
    """One call, as it arrived."""

    body: dict
    size: int
    headers: dict

    def text(self, role):
        return "\n".join(m["content"] for m in self.body["messages"] if m["role"] == role)

    @property
    def system(self):
        return self.text("system")

    @property
    def user(self):
        return self.text("user")


@dataclass(frozen=True)
class Failure:
    """An HTTP error in place of a reply."""

    status: int = 500
    message: str = "scripted failure"
    kind: str = "error"


@dataclass(frozen=True)
class Reply:
    """A reply that needs more than its text."""

    text: str | None = None
    finish: str = "stop"
    tool_calls: list | None = None
    usage: tuple[int, int] | None = None


class ModelServer:
    """Answers each request with `script(request)`: a text, data for JSON, a Reply or a Failure."""

    def __init__(self, script=lambda request: "", port=0, host="127.0.0.1"):
        self.script = script
        self.requests = []
        self._http = (_IPv6 if ":" in host else ThreadingHTTPServer)((host, port), _Handler)
        self._http.model = self
        self.port = self._http.server_port
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}/v1"
        self.environment = {"SLEEPTIME_MODEL": NAME, "SLEEPTIME_API_BASE": self.url}

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, request):
        self.requests.append(request)
        reply = self.script(request)
        if isinstance(reply, Failure):
            return reply.status, {"error": {"message": reply.message, "type": "error"}}
        if not isinstance(reply, Reply):
            reply = Reply(reply if isinstance(reply, str) else json.dumps(reply))
        sent, received = reply.usage or (request.size // 4, len(reply.text or "") // 4)
        message = {"role": "assistant", "content": reply.text, "tool_calls": reply.tool_calls}
        return 200, {
            "id": f"scripted-{len(self.requests)}",
            "object": "chat.completion",
            "created": 0,
            "model": request.body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": reply.finish}],
            "usage": {
                "prompt_tokens": sent,
                "completion_tokens": received,
                "total_tokens": sent + received,
            },
        }


class _IPv6(ThreadingHTTPServer):
    address_family = socket.AF_INET6


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(json.loads(raw), len(raw), dict(self.headers))
        status, answer = self.server.model.answer(request)
        body, kind = json.dumps(answer).encode(), "application/json"
        if isinstance(answer, list):
            body, kind = "".join(map(_event, answer)).encode(), "text/event-stream"
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        with suppress(ConnectionError):  # some tests time out or kill the caller
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


@pytest.fixture
def model(home, monkeypatch):
    """A running ModelServer that the environment names as the model."""
    with ModelServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def offline():
    """Leaves the test, and all that it starts, a loopback interface of its own and no other."""
    if sys.platform != "linux":
        pytest.skip("needs a network namespace")
    libc, network = ctypes.CDLL(None), 0x40000000
    before = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    try:
        if libc.unshare(network):
            pytest.skip("needs a network namespace, which `unshare -rn pytest` allows")
        raise_loopback()
        yield
        libc.setns(before, network)
    finally:
        os.close(before)
