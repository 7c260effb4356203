"""A model request from the kernel context and a message buffer, trimmed to fit."""

from collections.abc import Callable
from typing import Any, cast

Message = dict[str, Any]


def trimmed(messages: list[Message], room: int, count: Callable[[Any], int]) -> list[Message]:
    """The latest messages that fit. A call stays with its results, and the user speaks first.

    The user's last message always stays, even if the steps right after it must go.
    """
    steps: list[list[Message]] = []
    for message in messages:
        if steps and (_is_result(message) or _joins_next(steps[-1][-1])):
            steps[-1].append(message)
        elif not _is_result(message):  # providers refuse a result that has lost its call
            steps.append([message])
    costs = [sum(map(count, step)) for step in steps]
    user_steps = [place for place, step in enumerate(steps) if step[0].get("role") == "user"]
    kept = {*user_steps[-1:], *range(len(steps))[-1:]}
    if (room := room - sum(costs[place] for place in kept)) < 0:
        raise ValueError(f"The budget is {-room:,} tokens short of the latest messages.")
    for place in reversed([place for place in range(len(steps)) if place not in kept]):
        if (room := room - costs[place]) < 0:
            break
        kept.add(place)
    first = min(kept.intersection(user_steps), default=0) if len(kept) < len(steps) else 0
    return [message for place in sorted(kept) if place >= first for message in steps[place]]


def _is_result(message: Message) -> bool:
    """In the form of OpenAI's chat, of its Responses, or of Anthropic."""
    content: object = message.get("content")
    parts = cast(list[Any], content) if isinstance(content, list) else []
    return (
        message.get("role") in ("tool", "function")
        or str(message.get("type")).endswith("_output")
        or any(isinstance(p, dict) and cast(Message, p).get("type") == "tool_result" for p in parts)
    )


def _joins_next(message: Message) -> bool:
    """Responses lists reasoning and each of several parallel calls as items of their own."""
    return str(message.get("type")).endswith(("_call", "reasoning"))
