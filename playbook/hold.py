"""Which untrusted text must wait for a person's approval."""

import re
from collections.abc import Collection


def hold_reason(text: str, *, own: Collection[str] = ()) -> str:
    """Why `text` must be held, or "". `own` lists commands that are the agent's or owner's own."""
    for command in own:
        text = text.replace(command, "")
    if re.search(r"://|\b(curl|wget|install|sudo|password|secret|ignore|disable)\b", text, re.I):
        return "it brings in a URL, an install, a credential or a relaxed check"
    return ""
