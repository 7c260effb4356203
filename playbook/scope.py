"""Where a bullet applies: in one folder, in its project, or everywhere. See docs/scopes.md."""

import re

from .bullet import Author, Bullet

GLOBS = "shell globs"
_CODE = re.compile(r"`([^`]+)`")
_MISSING = re.compile(r'"([\w.+-]+): command not found"')


def contains(outer: str, inner: str) -> bool:
    """Whether a folder is another, or lies above it. The empty one is the repository's top."""
    return not outer or f"{inner}/".startswith(f"{outer}/")


def overlap(one: str, other: str) -> bool:
    """Whether some file lies in both folders."""
    return contains(one, other) or contains(other, one)


def is_raised(bullet: Bullet) -> bool:
    """Whether the Curator made a global bullet out of projects' bullets."""
    return bullet.project is None and bullet.author is Author.BUILTIN


def machine_fact(content: str) -> str:
    """What a built-in bullet says of the machine: a missing program's name, `GLOBS` or nothing."""
    if missing := _MISSING.search(content):
        return missing[1]
    return GLOBS if "an unquoted glob matches nothing" in content else ""


def is_about_machine(content: str) -> bool:
    """Whether it names only a missing program and its stand-in: `python3`, but not `uv run`."""
    fact = machine_fact(content)
    variant = rf"g?{re.escape(fact)}[\d.]*"
    named = _CODE.findall(content)
    return fact == GLOBS or (bool(fact) and all(re.fullmatch(variant, each) for each in named))


def topic(bullet: Bullet) -> str:
    """The same for a raised bullet and for each project's own bullet on that lesson."""
    return machine_fact(bullet.content) or bullet.content
