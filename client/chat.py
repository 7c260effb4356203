"""What the hook and the log readers must agree on about an agent's chat."""

REMEMBER = (
    r"(?:remember(?: this)?|rule(?=: (?:always|never|use|don))|merke(?: dir)?|recuerda"
    r"|lembre(?:-se)?|retiens|ricorda|запомни|记住|覚えて|기억해) ?[:\uff1a]\s*"
)
"""The pattern that marks the rest of a message as a rule."""

DENIAL = "Stopped by a sleeptime guard"
"""How the reason begins when a guard denies a call."""

CLAUDE_INTERACTIVE = ("cli", "claude-vscode", "claude-desktop", "claude-jetbrains")
"""Claude Code's entry points at which a person types."""


def codex_interactive(source: object, originator: str) -> bool:
    """Whether the header of a Codex log says that a person types in that session."""
    return source in ("cli", "vscode") and "exec" not in originator and "sdk" not in originator
