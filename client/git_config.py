"""The remotes in Git's settings. Running `git` would be too slow for the hook."""

import os
import re
from functools import lru_cache

from .stamp import Stamp, stamp

_LINE = re.compile(
    r'\s*(?:\[\s*([\w-]+)(?:\.([^\]\s]+)|\s+"(.*?)")?\s*\])?'
    r'\s*(?:([\w-]+)\s*=((?:"[^"]*"|[^"#;])*))?'
)
_MAX_INCLUDES = 3

Setting = tuple[str, str, str, str]
"""A section, its subsection, a key and a value."""


def origin(path: str) -> str:
    """The URL of the remote `origin` in a settings file, or else of its first remote."""
    urls = [(n, v) for section, n, key, v in _read(path) if (section, key) == ("remote", "url")]
    return next((url for name, url in urls if name == "origin"), urls[0][1] if urls else "")


def remotes(path: str) -> list[str]:
    """Every URL that a clone fetches from or pushes to, also as `insteadOf` rewrites it."""
    own = _with_includes(path)
    urls = [v for section, _, key, v in own if section == "remote" and key in ("url", "pushurl")]
    base = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    files = map(os.path.expanduser, ("~/.gitconfig", f"{base}/git/config")) if urls else ()
    return urls + [
        full + url.removeprefix(short)
        for _, full, key, short in own + [each for file in files for each in _with_includes(file)]
        if key in ("insteadof", "pushinsteadof")
        for url in urls
        if url.startswith(short)
    ]


def _with_includes(path: str, depth: int = _MAX_INCLUDES) -> list[Setting]:
    found = list(own := _read(path))
    for section, _, key, value in own:
        if depth and section in ("include", "includeif") and key == "path":
            other = os.path.join(os.path.dirname(path), os.path.expanduser(value))
            found += _with_includes(other, depth - 1)
    return found


def _read(path: str) -> tuple[Setting, ...]:
    return _parsed(path, stamp(path))


@lru_cache(maxsize=1024)
def _parsed(path: str, _: Stamp) -> tuple[Setting, ...]:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ()
    # Git reads bytes, so a name or a comment may be in any encoding.
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = file.read().replace("\\\n", "").replace("\0", "").split("\n")
    found: list[Setting] = []
    section = name = ""
    for match in filter(None, map(_LINE.match, lines)):
        if match[1]:
            section, name = match[1].lower(), match[2] or match[3] or ""
        if match[4] and (value := match[5].strip().replace('"', "")):
            found.append((section, name, match[4].lower(), value))
    return tuple(found)
