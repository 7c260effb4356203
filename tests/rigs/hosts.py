"""A daemon that listens on loopback, and what other hosts send it."""

import json
import re
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from product import ask

EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass
class Served:
    """A listening daemon, with a token of each scope."""

    process: object
    url: str
    tokens: dict

    def send(self, path, body=None, scope="write", **headers):
        """The status and the body of the answer. `scope` may also be a token, or None."""
        if scope:
            headers["Authorization"] = f"Bearer {self.tokens.get(scope, scope)}"
        link = HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        sent = json.dumps(body) if isinstance(body, dict) else body
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        link.request("GET" if body is None else "POST", path, sent, named)
        response = link.getresponse()
        data, is_json = response.read(), "json" in response.getheader("content-type", "")
        link.close()
        return response.status, json.loads(data) if is_json else data

    def environment(self, scope="write"):
        return {"SLEEPTIME_URL": self.url, "SLEEPTIME_TOKEN": self.tokens[scope]}


@pytest.fixture
def serve(daemon, home, monkeypatch):
    """Starts a daemon that listens, with some settings."""
    tokens = {}

    def start(**settings):
        with monkeypatch.context() as patch:
            for name, value in ({"listen": 0} | settings).items():
                if value is not None:
                    patch.setenv(f"SLEEPTIME_{name.upper()}", str(value))
            process = daemon()
        for scope in {"read", "write", "admin"} - tokens.keys():
            tokens[scope] = ask("create_token", name=scope, scope=scope)["token"]
        return Served(process, listening(home), tokens)

    return start


def listening(home):
    """The address that the daemon last logged."""
    return re.findall(r"url=(\S+)", (home / "daemon.err").read_text())[-1]


def chat(ticket, said="Migrate the database"):
    """The messages of a run that makes one mistake and fixes it. Two of them teach `python3`."""
    messages = [{"role": "user", "content": f"{said} for ticket {ticket}"}]
    for number, (command, output) in enumerate(
        [
            ("python manage.py migrate", "Exit code 127\nbash: python: command not found"),
            ("python3 manage.py migrate", "No migrations to apply."),
        ]
    ):
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        messages += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": output},
        ]
    return messages


def repository(folder, url=""):
    """Just enough of a Git repository to be known by. Returns a folder inside it."""
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/config").write_text(f'[remote "origin"]\n\turl = {url}\n' if url else "")
    (folder / "src").mkdir()
    return folder / "src"
