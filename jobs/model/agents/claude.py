"""Claude Code in print mode."""

import msgspec
from msgspec import Struct

from .call import Agent, Answer, Call, folder_from


class _Usage(Struct):
    input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    output_tokens: int = 0


class _Event(Struct):
    type: str
    subtype: str = ""
    result: str = ""
    is_error: bool = False
    api_error_status: int | None = None
    usage: _Usage | None = None


def _ask(call: Call) -> Answer:
    done = call.run(
        *("claude", "--print", "--output-format", "json", "--max-turns", "1"),
        # No hooks, plugins, MCP servers or CLAUDE.md. `--bare` would also drop the user's sign-in.
        *("--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--tools", ""),
        *("--no-session-persistence", "--system-prompt-file", str(call.instructions)),
        *(["--model", call.model] if call.model else []),
        *(["--effort", call.effort] if call.effort else []),
        CLAUDE_CODE_DISABLE_ATTACHMENTS="1",  # or `@path` in a log would send that file
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        CLAUDE_CODE_MAX_RETRIES="1",  # an expired sign-in is renewed on a retry
    )
    try:
        # With the user's `verbose` setting, the result is the last of a list.
        printed = msgspec.json.decode(done.stdout, type=_Event | list[_Event])
    except msgspec.DecodeError:
        return Answer(error=done.stderr)
    last = printed[-1] if isinstance(printed, list) else printed
    used = sum(msgspec.structs.astuple(last.usage or _Usage()))
    if last.is_error and last.subtype != "error_max_turns":  # that one asked for a tool
        return Answer("", used, last.result, last.api_error_status)
    return Answer(last.result, used)


CLAUDE = Agent(
    "Claude Code",
    "Anthropic",
    "claude auth login",
    r"ANTHROPIC_\w+|CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY))",
    lambda: folder_from("CLAUDE_CONFIG_DIR", ".claude"),
    _ask,
)
