"""The hosts behind the aliases in ~/.ssh/config. `ssh -G` would run its `Match exec` commands."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from glob import glob

from .stamp import Stamp, stamp

_SETTING = re.compile(r"^[ \t]*(host|match|hostname|include)[ \t=]+([^#\n]*)", re.I | re.M)
_MAX_INCLUDES = 3


def hostnames(alias: str) -> list[str]:
    """Every `HostName` that the user's settings may give a host."""
    found: list[str] = []
    applies = True
    for key, words in _settings("config", _MAX_INCLUDES):
        if key in ("host", "match"):
            applies = any(fnmatchcase(alias, word.lower()) for word in words)
        elif applies:
            found += [word.lower().replace("%h", alias) for word in words]
    return [host for host in found if host != alias]


def _settings(pattern: str, depth: int) -> Iterator[tuple[str, list[str]]]:
    for path in sorted(glob(os.path.join(*map(os.path.expanduser, ("~/.ssh", pattern))))):
        for key, words in _parsed(path, stamp(path)):
            if key != "include":
                yield key, words
            elif depth:
                for word in words:
                    yield from _settings(word, depth - 1)


@lru_cache(maxsize=64)
def _parsed(path: str, _: Stamp) -> list[tuple[str, list[str]]]:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return []
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = _SETTING.findall(file.read())
    return [(key.lower(), re.findall(r'[^\s",]+', value)) for key, value in lines]
