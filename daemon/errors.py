"""Turns an exception into a message that is safe to store and show."""

from pathlib import Path

from ..client.places import state
from ..playbook.errors import UserError
from ..store.damage import trouble


def explain(error: BaseException) -> str:
    """An error in words that are safe to keep: another library's message may quote a log."""
    if isinstance(known := trouble(Path(state("live.duckdb")), error) or error, UserError):
        return str(known)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"An unexpected {type(error).__name__}. Please report this."
