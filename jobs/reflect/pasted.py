"""Tells what a person typed from what they pasted: code, quotations, tickets and logs."""

import re

_PASTED = re.compile(
    r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*|<(\w[\w-]*)>.*?</\1>|\"[^\"\n]{40,}\"|“[^”]{40,}”"
    r"|\b(?:says?|said|wrote|reads|page|logs?|errors?|output|ticket|issue|comments?|e-?mail|message"
    r"|review|readme|docs?|text|following|plan|spec|requirements|prompt)\b[^\n:.]{0,30}:\s.*"
    r"|(?<!remember )\bthis:\s.*",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)


def typed(message: str, gap: str = "\n") -> str:
    """A message without what looks pasted into it."""
    return _PASTED.sub(gap, message.replace("\u2019", "'"))
