"""Taking secrets out of text."""

import re

_SECRET = re.compile(r"\b(?:sk-|gh[pousr]_|xox[abp]-|AKIA)[\w-]{16,}")


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`."""
    return _SECRET.sub("[REDACTED]", text)
