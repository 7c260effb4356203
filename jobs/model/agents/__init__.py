"""The user's own coding agent as the model: `agent/claude`, `agent/codex` or `agent/gemini`."""
