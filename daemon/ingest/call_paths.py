"""Where a call works: the folders that it enters, and the paths that it names."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from ...jobs.reflect import shell
from ...playbook.trace import Event, Kind

_CD = re.compile(r"\b(?:cd|pushd)\s|\s-C\s")
_HOME = re.compile(r"^\$(?:HOME\b|\{HOME\})")
_ARGUMENT = re.compile(
    r'(?:path|file|dir|directory|folder|cwd)(?:name)?s?"?:\s*\[?"([^"]+)"', re.IGNORECASE
)
_PATCHED = re.compile(r"\*\*\* \w+ File: ([^\n\\\"]+)")
_MAX_PATH = 1024


def entered(event: Event, folder: str, last: str) -> Iterator[str]:
    """The folders that an event of a session in `folder` happens in, or moves to.

    Some agents' shells stay in the `last` folder that they entered, and their logs do not say so.
    """
    if event.folder and (event.folder != folder or last != folder):
        yield (folder := _resolved(folder, event.folder))
    if not (event.shell and _CD.search(event.text)):
        return
    for command in shell.parse(event.text):
        program, *words = command.words
        targets = [b for a, b in pairwise(words) if a == "-C" and program in ("git", "make")]
        if moves := program in ("cd", "pushd"):
            targets = [word for word in words if not word.startswith("-")][:1]
        for target in targets:
            here, there = _resolved(folder, target), _resolved(last, target)
            yield (here := there if os.path.isdir(there) and not os.path.isdir(here) else here)
            folder = here if moves else folder


def named(event: Event, folders: list[str]) -> set[str]:
    """The paths in a call's arguments. A relative one may start from any of some folders."""
    if event.kind is not Kind.CALL:
        return set()
    if event.shell:
        words = (w for each in shell.parse(event.text) for w in each.words + each.env + each.writes)
        paths = [word.rpartition("=")[2] for word in words if "/" in word]
    else:
        paths = _ARGUMENT.findall(event.text)
    paths += _PATCHED.findall(event.text)
    return {_resolved(folder, path) for path in paths for folder in folders}


def _resolved(folder: str, typed: str) -> str:
    path = _HOME.sub("~", re.sub(r"^file://|[\"'\0]|\\(?= )", "", typed[:_MAX_PATH]))
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))[:_MAX_PATH]
