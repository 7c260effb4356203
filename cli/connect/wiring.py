"""Our entries in an agent's settings: putting them in, finding them, and taking them out."""

import hashlib
import json
import os
import re
import shlex
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

from ...playbook.errors import UserError
from .agents import Agent
from .settings_file import Document, Keys

HOOK = "sleeptime-hook"
SERVER = "sleeptime"
_OR_PASS = " || true"
"""Copilot CLI denies a call if its hook fails, as it would once sleeptime is uninstalled."""
_PLACES = ("SLEEPTIME_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME")


class Hook(NamedTuple):
    """One of our handlers in an agent's settings."""

    event: str
    group: int
    handler: int
    program: str
    variables: dict[str, str]

    @property
    def keys(self) -> Keys:
        """Where it is."""
        return "hooks", self.event, self.group, "hooks", self.handler


def program(name: str) -> str:
    """The path of one of our commands.

    Links are not resolved: pipx's and Homebrew's outlive an upgrade, and their targets may not.
    """
    for folder in (os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts")):
        if os.access(path := os.path.join(folder, name), os.X_OK):
            return path
    raise UserError(f"`{name}` is not installed beside `sleeptime`. Install sleeptime again.")


def plugin() -> bytes:
    """The code of OpenCode's plugin."""
    return Path(__file__).with_name("opencode.js").read_bytes()


def variables() -> dict[str, str]:
    """What tells a hook where the playbook is. An agent may be started from any other shell."""
    given = {name: os.environ[name] for name in _PLACES if os.environ.get(name)}
    if home := given.get("SLEEPTIME_HOME"):
        given = {"SLEEPTIME_HOME": os.path.abspath(os.path.expanduser(home))}
    given = {name: folder for name, folder in given.items() if os.path.isabs(folder)}
    return given | ({"SLEEPTIME_URL": url} if (url := os.environ.get("SLEEPTIME_URL")) else {})


def hooks_in(document: Document) -> list[Hook]:
    """Our handlers, wherever the program is installed and whatever variables it is given."""
    found: list[Hook] = []
    document.get("hooks", "")  # refuses a `hooks` that is not an object
    events: dict[str, Any] = document.get("hooks") or {}
    for event, groups in events.items():
        for group in range(_length(groups)):
            for handler in range(_length(document.get("hooks", event, group, "hooks"))):
                command = document.get("hooks", event, group, "hooks", handler, "command")
                if ours := _parsed(command):
                    found.append(Hook(event, group, handler, *ours))
    return found


def wire(agent: Agent) -> list[Document]:
    """An agent's files with our entries in them. Nothing is written yet."""
    hooks, servers = agent.documents()
    settings = [f"{name}={value}" for name, value in variables().items()]
    command = shlex.join([*(["env", *settings] if settings else []), program(HOOK)])
    # An entry keeps its place, because Codex remembers approvals by position.
    present = {hook.event: hook for hook in hooks_in(hooks)}
    for event, matcher in agent.events.items():
        line = command + _OR_PASS if (agent.name, event) == ("copilot", "PreToolUse") else command
        if event in present:
            hooks.put((*present[event].keys, "command"), line)
            continue
        handler = {"type": "command", "command": line, "timeout": agent.timeout}
        group = ({"matcher": matcher} if matcher else {}) | {"hooks": [handler]}
        hooks.put(("hooks", event, _length(hooks.get("hooks", event))), group)
    _wire_server(servers, entry := (agent.servers_key, SERVER))
    if agent.token and "SLEEPTIME_URL" in variables() and server_in(servers, agent):
        keys, value = agent.token
        if servers.get(*entry, *keys) is None:
            servers.put((*entry, *keys), value)
    return list(dict.fromkeys([hooks, servers]))


def unwire(agent: Agent) -> list[Document]:
    """An agent's files without our entries. Nothing is written yet."""
    hooks, servers = agent.documents()
    for hook in reversed(hooks_in(hooks)):
        alone = len(hooks.get(*hook.keys[:-1])) == 1
        hooks.drop(hook.keys[:-2] if alone else hook.keys)
    if server_in(servers, agent):
        servers.drop((agent.servers_key, SERVER))
    return list(dict.fromkeys([hooks, servers]))


def server_in(document: Document, agent: Agent) -> str:
    """The program of our MCP server's entry, if there is one."""
    return _server_program(document, (agent.servers_key, SERVER))


def unapproved(hooks: Document, config: Document) -> list[str]:
    """The events whose hook Codex skips, silently, until the user approves it as it now reads."""
    skipped: list[str] = []
    for hook in hooks_in(hooks):
        event = re.sub(r"(?<!^)(?=[A-Z])", "_", hook.event).lower()
        handler = {"async": False, "timeout": 600} | hooks.get(*hook.keys)
        identity = hooks.get(*hook.keys[:-2]) | {"event_name": event, "hooks": [handler]}
        text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        approval = {"trusted_hash": f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"}
        states = [
            config.get("hooks", "state", f"{path}:{event}:{hook.group}:{hook.handler}")
            for path in (hooks.path, hooks.path.parent.resolve() / hooks.path.name)
        ]
        if approval not in states and approval | {"enabled": True} not in states:
            skipped.append(hook.event)
    return skipped


def _wire_server(document: Document, keys: Keys) -> None:
    given = variables()
    if document.get(*keys) is None:
        entry = {"command": program(SERVER), "args": ["mcp"]}
        document.put(keys, entry | ({"env": given} if given else {}))
    elif _server_program(document, keys):  # any other entry of that name is the user's own
        document.put((*keys, "command"), program(SERVER))
        for name in (*_PLACES, "SLEEPTIME_URL"):
            if name in given:
                document.put((*keys, "env", name), given[name])
            elif document.get(*keys, "env", name) is not None:
                document.drop((*keys, "env", name))


def _server_program(document: Document, keys: Keys) -> str:
    command = str(document.get(*keys, "command"))
    return command if Path(command).name == SERVER else ""


def _parsed(command: object) -> tuple[str, dict[str, str]] | None:
    """The program and variables of a command that only runs our hook."""
    with suppress(ValueError):
        *before, last = shlex.split(str(command).removesuffix(_OR_PASS))
        settings = [word.partition("=") for word in before if word != "env"]
        only_variables = all(name.isidentifier() and equals for name, equals, _ in settings)
        if Path(last).name == HOOK and only_variables:
            return last, {name: value for name, _, value in settings}
    return None


def _length(value: Any) -> int:
    return len(cast("list[Any]", value)) if isinstance(value, list) else 0
