"""Shortening text."""

import re

MARK = "\n[...]\n"

CUT = re.compile(r"(?:\\n|\s)?\[\.\.\.\](?:\\n|\s)?|…")
"""Where a text was shortened: the mark as it is, inside JSON or on one line, or an ellipsis."""


def clip(text: str, limit: int) -> str:
    """At most `limit` characters: the head and the tail, where commands and errors say the most.

    Redact first. Half a secret is no longer recognised.
    """
    if len(text) <= limit:
        return text
    room = limit - len(MARK)
    if room < 2:
        return text[: max(limit, 0)]
    return text[: room - room // 2] + MARK + text[-(room // 2) :]
