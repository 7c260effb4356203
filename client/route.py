"""Sends a call to this machine's daemon, or to the one at SLEEPTIME_URL."""

from __future__ import annotations

import os

from .wire import call

TYPE_CHECKING = False  # importing `typing` would cost the hook a tenth of its time
if TYPE_CHECKING:
    from typing import Any


def ask(operation: str, arguments: dict[str, Any], timeout: float | None = None) -> Any:
    """Have the daemon perform an operation, and return the result."""
    if not os.environ.get("SLEEPTIME_URL"):
        return call(operation, arguments, timeout)
    from .remote import Remote

    return Remote.named().call(operation, arguments, timeout)
