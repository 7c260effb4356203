"""The LiteLLM callback. Only a program that has LiteLLM imports this."""

from collections.abc import Callable
from typing import Any

from litellm.integrations.custom_logger import CustomLogger


class Callback(CustomLogger):
    """A plain function would miss asynchronous calls. LiteLLM passes these arguments by name."""

    def __init__(self, project: str, log: Callable[[dict[str, Any]], None]) -> None:
        super().__init__()  # pyright: ignore[reportUnknownMemberType]
        self.project = project  # LiteLLM keeps only one of the loggers whose attributes are equal
        self._log = log

    def log_success_event(
        self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any
    ) -> None:
        """Record a call."""
        self._log(kwargs)

    async def async_log_success_event(
        self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any
    ) -> None:
        """Record a call. It uses no thread, since LiteLLM also logs while Python shuts down."""
        self._log(kwargs)
