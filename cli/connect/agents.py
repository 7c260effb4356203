"""The coding agents that can be connected, and where each keeps its settings."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...adapters.fields import place
from .json_file import Json
from .settings_file import Document, Keys
from .toml_file import Toml

_OPENCODE_EVENTS = "SessionStart UserPromptSubmit PreToolUse PostToolUseFailure PreCompact"


@dataclass(frozen=True)
class Agent:
    """A coding agent. Its name is also its adapter's."""

    name: str
    title: str
    hooks_file: Path
    servers_file: Path
    events: dict[str, str]
    """The events to hook, each with its matcher, if it needs one."""
    timeout: int = 5
    token: tuple[Keys, object] | None = None
    """What an MCP server's entry needs, if the agent withholds SLEEPTIME_TOKEN from servers."""
    plugin: Path | None = None
    """Where to put the code that runs the hooks, for an agent that has none of its own."""

    @property
    def folder(self) -> Path:
        """Where the agent keeps its settings. It is there once the agent has run."""
        return self.hooks_file.parent if self.name == "claude" else self.servers_file.parent

    @property
    def servers_key(self) -> str:
        """Under which key the MCP servers are."""
        return "mcp_servers" if self.servers_file.suffix == ".toml" else "mcpServers"

    def documents(self) -> tuple[Document, Document]:
        """The files with the hooks and with the MCP servers, which may be the same one."""
        hooks = Json(self.hooks_file, comments=self.name == "gemini")
        if self.servers_file == self.hooks_file:
            return hooks, hooks
        return hooks, (Toml if self.servers_file.suffix == ".toml" else Json)(self.servers_file)


def known() -> dict[str, Agent]:
    """The agents by name, as this environment places them."""
    claude = place("CLAUDE_CONFIG_DIR", ".claude").absolute()
    claude_state = claude if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    codex = place("CODEX_HOME", ".codex").absolute()
    gemini = place("GEMINI_CLI_HOME", "").absolute() / ".gemini" / "settings.json"
    copilot = place("COPILOT_HOME", ".copilot").absolute()
    opencode = place("XDG_CONFIG_HOME", ".config").absolute() / "opencode"
    shared = {"SessionStart": "", "SubagentStart": "", "UserPromptSubmit": ""}
    shared["PreToolUse"] = "Bash"
    agents = [
        Agent(
            "claude",
            "Claude Code",
            claude / "settings.json",
            claude_state / ".claude.json",
            shared | {"PostToolUseFailure": "", "PostToolBatch": ""},
        ),
        Agent(
            "codex",
            "Codex",
            codex / "hooks.json",
            codex / "config.toml",
            shared | {"PostToolUse": ""},
            token=(("env_vars",), ["SLEEPTIME_TOKEN"]),
        ),
        Agent(
            "copilot",
            "Copilot CLI",
            copilot / "hooks" / "sleeptime.json",
            copilot / "mcp-config.json",
            shared | {"PostToolUse": "", "PostToolUseFailure": "", "PreCompact": ""},
            token=(("env", "SLEEPTIME_TOKEN"), "${SLEEPTIME_TOKEN}"),
        ),
        Agent(
            "gemini",
            "Gemini CLI",
            gemini,
            gemini,
            {"SessionStart": "", "BeforeAgent": "", "AfterTool": "", "PreCompress": "manual"}
            | {"BeforeTool": "run_shell_command"},
            timeout=5000,  # milliseconds
            token=(("env", "SLEEPTIME_TOKEN"), "$SLEEPTIME_TOKEN"),
        ),
        Agent(
            "opencode",
            "OpenCode",
            opencode / "sleeptime.json",
            opencode / "sleeptime.json",
            dict.fromkeys(_OPENCODE_EVENTS.split(), ""),
            plugin=opencode / "plugins" / "sleeptime.js",
        ),
    ]
    return {agent.name: agent for agent in agents}
