"""`codex exec`. It keeps the user's config.toml, which may name the provider and the sign-in."""

import json
import re
from dataclasses import replace

import msgspec
from msgspec import Struct

from .call import Agent, Answer, Call, folder_from

_FEATURES = """apps browser_use code_mode code_mode_host code_mode_only computer_use
    daemon_auto_start goals hooks image_generation memories multi_agent multi_agent_v2 plugins
    shell_snapshot shell_tool sleep_tool tool_suggest unbounded_connection_retries unified_exec
    view_image"""
_OFF = (
    # `--disable` would fail on a feature that this version does not know.
    *(f"features.{name}=false" for name in _FEATURES.split()),
    "agents.enabled=false",
    'approval_policy="never"',
    'developer_instructions=""',
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    'web_search="disabled"',
)


class _Server(Struct):
    name: str


class _Part(Struct):
    """An event's item, error or usage."""

    type: str = ""
    text: str = ""
    message: str = ""
    input_tokens: int = 0
    output_tokens: int = 0


class _Event(Struct):
    item: _Part | None = None
    error: _Part | None = None
    usage: _Part | None = None


def _ask(call: Call) -> Answer:
    # `$name` would have the user's skill of that name sent, so an invisible character breaks it.
    call = replace(call, prompt=re.sub(r"\$(?=[\w-])", "$\u2060", call.prompt))
    try:
        # MCP servers can be switched off only by name.
        done = call.run("codex", "mcp", "list", "--json", *_options(*_OFF))
        servers = msgspec.json.decode(done.stdout, type=list[_Server])
        off = ",".join(f"{_quoted(server.name)}={{enabled=false}}" for server in servers)
        done = call.run(
            *("codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules"),
            *("--sandbox", "read-only", *_options(*_OFF, f"mcp_servers={{{off}}}")),
            *_options(f"model_instructions_file={_quoted(str(call.instructions))}"),
            *(["--model", call.model] if call.model else []),
            *(_options(f"model_reasoning_effort={_quoted(call.effort)}") if call.effort else []),
            "-",
            CODEX_EXEC_SERVER_URL="none",  # nowhere to run a command or apply a patch
        )
        events = msgspec.json.Decoder(_Event).decode_lines(done.stdout)
    except msgspec.DecodeError:
        return Answer(error="")
    used = sum(each.usage.input_tokens + each.usage.output_tokens for each in events if each.usage)
    if done.returncode:
        error = next((each.error.message for each in events if each.error), done.stderr)
        status = re.search(r"status:? (\d{3})", error)
        refused = 400 if "invalid_request_error" in error else None
        return Answer("", used, error, int(status[1]) if status else refused)
    said = [each.item.text for each in events if each.item and each.item.type == "agent_message"]
    return Answer(re.sub(r"\u2060|\\u2060", "", said[-1]) if said else "", used)


def _options(*settings: str) -> list[str]:
    return [word for setting in settings for word in ("--config", setting)]


def _quoted(text: str) -> str:
    """A TOML string."""
    return json.dumps(text, ensure_ascii=False)


CODEX = Agent(
    "Codex",
    "OpenAI",
    "codex login",
    r"CODEX_(API_KEY|CA_CERTIFICATE|SQLITE_HOME)|OPENAI_BASE_URL",
    lambda: folder_from("CODEX_HOME", ".codex"),
    _ask,
)
