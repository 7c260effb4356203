"""How an entry of `exclude` or `local_only` may be written. privacy.py does the matching."""

import os
import re

from ..client.repository import address

VARIABLE = re.compile(r"\$\{?(\w+)\}?")

_MISTAKES = {
    r"^[\s/]*$": "is empty",
    r"[,;\n]|\s[~/]|^/.*:[~/]": 'is several entries in one. Write them as ["a", "b"]',
    r"^\.\.?(/|$)|^[^/].*/\.\.?(/|$)": "is a relative path. Start it with `/` or `~/`",
    r"^~": "names a user who does not exist",
    r"\\|%\w+%": "is written for Windows. Use `/`, `~` and `$NAME`",
    r"^['\"]": "has quotes inside its quotes",
    r"^[!^]|[|{}$\x00]": "is not a glob. Only `*`, `**`, `?` and `[a-z]` have a meaning",
}


def normalized(entry: str) -> str:
    """An entry as an absolute path, or as a name such as `host/path`. Either may be a glob.

    Raises ValueError, with the reason, for one that could match nothing.
    """
    text = os.path.expanduser(entry.strip().removeprefix("file://"))
    if not _exists(text):
        for name in VARIABLE.findall(text):
            if not os.environ.get(name):
                raise ValueError(f"{entry!r} uses ${name}, which is not set")
        text = os.path.expanduser(os.path.expandvars(text))
    for pattern, reason in _MISTAKES.items():
        if re.search(pattern, text) and not _exists(text):
            raise ValueError(f"{entry!r} {reason}")
    if os.path.isabs(text):
        return os.path.normpath("/" + text.lstrip("/"))
    text = re.sub(r"^[\w+]+://(?:[^/]*@)?", "", text).rstrip(":/")
    return (address(text) if ":" in text else "") or text.removesuffix(".git") or text


def _exists(path: str) -> bool:
    """A folder that is there may have any signs in its name."""
    return os.path.isabs(path) and os.path.exists(path)
