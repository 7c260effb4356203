"""The keys that storage format 1 gave to the same lessons.

Its tombstones hold only those keys, and its bullets are filed under them. A lesson carries them
along, so that what was forgotten or retired then does not come back.
"""

import re
from collections.abc import Iterator, Sequence

from ....playbook.evidence import lesson_key
from ....playbook.signature import NAME, mask, signature
from . import commands
from .causes import TOO_LONG
from .cures import Cure

CUT_OFF = {
    "cat": "Do not print a large file whole with `cat`: the output is cut off as too long. "
    "Find the place with `grep -n`, then view it with `sed -n 'A,Bp'`.",
    "ls": "Do not list the whole tree (`ls -R`, `tree`): the output is cut off as too long. "
    "List one folder, or search with `find -name` or `grep -rl`.",
}


def error_keys(project: str, error: str, names: Sequence[str]) -> Iterator[str]:
    """For an error with no cure."""
    message = re.sub(r"^(?:[a-z_][\w.]*\.[A-Z]\w+|\w+(?:Error|Exception)): ", "", error)
    key = signature(message, names=len(NAME.sub("", mask(message)).split()) < 10)
    for name in names:
        tool = name if len(key.split()) < 5 and message == error else ""
        yield lesson_key(project, "constraint", key, tool)
        if error == TOO_LONG and name in CUT_OFF:
            yield lesson_key(project, "overflow", CUT_OFF[name])
        if re.search(r"(?i)to replace (?:was )?not found|failed to find expected", error):
            yield lesson_key(project, "stale edit", name)


def cure_key(project: str, name: str, cure: Cure) -> str:
    """For the cure of a command."""
    parts = {
        "value": ["fix", "name", cure.old, cure.new],
        "drop": ["fix", "drop", name.split()[0], cure.old],
        "pass": ["fix", "pass", name, re.sub(r"(?<=[ =])[^-\s]\S*", "_", cure.new)],
        "set": ["fix", "set", *sorted(cure.new.split())],
        "step": ["setup", *cure.new.replace("mkdir -p", "mkdir").split(" && ")],
        "cd": ["fix", "cd", cure.new, name.split()[0]],
    }
    return lesson_key(project, *parts.get(cure.kind, ["fix", *cure]))


def check_key(project: str, name: str) -> str:
    """For a command that tests, lints, formats or builds."""
    variant = re.search(r"\s[a-z]+[:_-]([\w:-]+)$", name)
    return lesson_key(project, "check", commands.purpose(name), variant[1] if variant else "")
