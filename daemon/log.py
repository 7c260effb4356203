"""Our own log. It holds ids and counts, never text from an agent's log."""

import sys
import traceback
from contextlib import suppress
from typing import Any

from .errors import explain

# If it can, structlog imports rich for a console that we do not use, which takes 4 MiB for good.
_modules: dict[str, Any] = sys.modules
_modules.setdefault("rich", None)
import structlog  # noqa: E402
from structlog.typing import FilteringBoundLogger  # noqa: E402

if _modules["rich"] is None:
    del _modules["rich"]


class _Stderr(structlog.PrintLogger):
    def msg(self, message: str) -> None:
        with suppress(OSError):  # a full disk or a closed pipe must not end the job that logs
            super().msg(message)

    debug = info = warning = error = msg


log: FilteringBoundLogger = structlog.wrap_logger(
    _Stderr(sys.stderr),
    processors=[
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.LogfmtRenderer(key_order=["timestamp", "level", "event"]),
    ],
)


def failure(event: str, error: BaseException, **context: object) -> None:
    """Log where an error came from, but not its message."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    trail = " < ".join(f"{frame.filename}:{frame.lineno}" for frame in reversed(frames))
    log.error(event, why=explain(error), at=trail, **context)
