"""Gemini CLI in headless mode. It always writes a transcript, which is deleted here."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import Struct

from ..proxy import local_host
from .call import Agent, Answer, Call, folder_from

_HARMLESS_TOOL = "list_background_processes"
"""Gemini's API has refused an empty list of tools, so one stays that has nothing to show."""
_SETTINGS = {
    "billing": {"overageStrategy": "never"},
    "context": {"includeDirectoryTree": False, "loadMemoryFromIncludeDirectories": False},
    "experimental": {"autoMemory": False, "enableAgents": False},
    "general": {"maxAttempts": 1, "enableAutoUpdate": False},
    "hooksConfig": {"enabled": False},
    "ide": {"enabled": False},
    "mcp": {"serverCommand": ""},
    "model": {"maxSessionTurns": 1},
    "skills": {"enabled": False},
    "telemetry": {"logPrompts": False},
    "tools": {"core": [_HARMLESS_TOOL], "discoveryCommand": ""},
}
"""The working folder's settings, which override the user's."""
_POLICY = f"""rule = [
    {{toolName = "*", decision = "deny", priority = 998}},
    {{toolName = "{_HARMLESS_TOOL}", decision = "allow", priority = 999}},
]"""
_SERVERS = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL")
_SIGNED_OUT, _OUT_OF_TURNS = 41, 53
"""Exit codes."""


class _Tokens(Struct):
    total: int = 0


class _Model(Struct):
    tokens: _Tokens


class _Stats(Struct):
    models: dict[str, _Model] = {}


class _Error(Struct):
    message: str = ""
    code: int | str = ""


class _Output(Struct):
    response: str = ""
    stats: _Stats | None = None
    error: _Error | None = None


def _home() -> Path:
    return folder_from("GEMINI_CLI_HOME", "") / ".gemini"


def _ask(call: Call) -> Answer:
    (call.folder / ".gemini").mkdir()
    (call.folder / ".gemini/settings.json").write_text(json.dumps(_SETTINGS))
    (policy := call.folder.with_name("policy.toml")).write_text(_POLICY)
    # An `@` that is not escaped would have the file of that name sent.
    call = replace(call, prompt=call.prompt.replace("@", r"\@"))
    if any(local_host(call.environment.get(name, "")) for name in _SERVERS):
        # It heeds no NO_PROXY for its model.
        direct = {k: v for k, v in call.environment.items() if not k.lower().endswith("_proxy")}
        call = replace(call, environment=direct)
    try:
        done = call.run(
            *("gemini", "--prompt", "", "--output-format", "json", "--approval-mode", "default"),
            *("--extensions", "none", "--allowed-mcp-server-names", call.folder.name),
            # With no model named, it would send each prompt to a router's model too.
            *("--policy", f"../{policy.name}", "--model", call.model or "flash"),
            GEMINI_SYSTEM_MD=str(call.instructions),
            GEMINI_CLI_TRUST_WORKSPACE="true",
            GEMINI_CLI_NO_RELAUNCH="true",
            GEMINI_SANDBOX="false",
            NO_BROWSER="true",
        )
    finally:
        _delete_transcripts(call.folder)
    if done.returncode == _SIGNED_OUT:
        return Answer(error="", status=401)
    if done.returncode == _OUT_OF_TURNS:  # it asked for a tool
        return Answer()
    printed = done.stderr if done.returncode else done.stdout
    try:
        output = msgspec.json.decode(printed[printed.rfind("\n{\n") + 1 :], type=_Output)
    except msgspec.DecodeError:
        return Answer(error=done.stderr)
    used = sum(each.tokens.total for each in (output.stats or _Stats()).models.values())
    if output.error:
        code = output.error.code
        return Answer("", used, output.error.message, code if isinstance(code, int) else None)
    return Answer(re.sub(r"\\+@", "@", output.response), used)


def _delete_transcripts(folder: Path) -> None:
    """Of every run in a working folder, also of one that a crash cut short."""
    for marker in _home().glob(f"tmp/{folder.name}*/.project_root"):
        if marker.read_text("utf-8").strip() == str(folder):
            shutil.rmtree(marker.with_name("chats"), ignore_errors=True)


GEMINI = Agent(
    "Gemini CLI",
    "Google",
    "gemini",
    r"GEMINI_API_KEY|GOOGLE_(API_KEY|APPLICATION_CREDENTIALS|CLOUD_\w+|GENAI_\w+|\w+_BASE_URL)",
    _home,
    _ask,
)
