"""Counting tokens without a tokenizer."""

import json
import re

_PIECE = re.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,3}|\d{1,3}| (?=\d)| {2,8}|[^ ]")


def tokens(value: object) -> int:
    """Estimate what a text or JSON costs a model, erring high, and never above its lines' sum."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    wide = len(text.encode(errors="replace")) - len(text)
    return len(_PIECE.findall(text)) + (wide + 2) // 3
