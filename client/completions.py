"""Joins the model calls that LiteLLM logs one by one into runs."""

import json
import threading
from hashlib import blake2b
from typing import Any

MAX_CALL_IDS = 10_000
MIN_ID_LENGTH = 16
"""A shorter id of a tool call, such as `call_1`, may come again in another run."""


class Completions:
    """Knows a run by its `session_id`, or else by its tool calls or by how it opens."""

    def __init__(self, project: str) -> None:
        self._project = project
        self._sessions: dict[str, str] = {}
        self._lock = threading.Lock()

    def run(self, kwargs: dict[str, Any]) -> tuple[str, str, str, list[Any]]:
        """The session, task, user and messages of a call. An embedding, say, has no messages."""
        # `kwargs` holds the API key. The standard logging object does not.
        call: dict[str, Any] = kwargs.get("standard_logging_object") or {}
        response: Any = call.get("response")
        if not hasattr(response, "get"):
            return "", "", "", []
        choices: list[Any] = response.get("choices") or []
        replies: list[Any] = [each["message"] for each in choices[:1] if "message" in each]
        replies = replies or response.get("output") or []
        if not replies:
            return "", "", "", []
        sent: Any = call.get("messages") or []
        messages: list[Any] = [{"role": "user", "content": sent}] if isinstance(sent, str) else sent
        messages = [*messages, *replies]
        options: dict[str, Any] = kwargs.get("litellm_params") or {}
        labels: dict[str, Any] = options.get("metadata") or {}
        session = labels.get("session_id") or options.get("litellm_session_id")
        user = str(labels.get("user_id") or kwargs.get("user") or "")
        return session or self._recognise(messages, user), labels.get("task_id", ""), user, messages

    def _recognise(self, messages: list[Any], user: str) -> str:
        """An agent that drops old turns must not look like many runs that confirm each other."""
        said = [dict(message) for message in messages]
        replied = next((n for n, each in enumerate(said, 1) if _is_reply(each)), len(said))
        opening = [(each.get("content") or "", _call_ids(each)) for each in said[:replied]]
        known_by = [self._project, opening, *([user] if user else [])]
        mark = blake2b(json.dumps(known_by, default=str).encode(), digest_size=12)
        ids = [id for message in said for id in _call_ids(message) if len(id) >= MIN_ID_LENGTH]
        with self._lock:
            known = (self._sessions[id] for id in ids if id in self._sessions)
            session = next(known, f"litellm-{mark.hexdigest()}")
            self._sessions.update(dict.fromkeys(ids, session))
            while len(self._sessions) > MAX_CALL_IDS:
                del self._sessions[next(iter(self._sessions))]
        return session


def _is_reply(message: dict[str, Any]) -> bool:
    return message.get("role") == "assistant" or message.get("type") == "function_call"


def _call_ids(message: dict[str, Any]) -> list[str]:
    calls: list[Any] = message.get("tool_calls") or []
    return [id for id in (message.get("call_id"), *(call.get("id") for call in calls)) if id]
