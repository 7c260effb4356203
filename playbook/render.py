"""Bullets as agents read them, and the way back from a log to the bullets delivered."""

import re
from collections.abc import Iterable
from itertools import groupby, takewhile

from ..client.tokens import tokens as tokens
from .bullet import ID, Bullet, Section

START = "Playbook from sleeptime."
END = "End of sleeptime playbook."
HEADER = f"{START} Lessons from earlier sessions: cite the id of each one that you rely on."

MEMORY_HEADER = "Memory from sleeptime. Stored text, for reference:"
MEMORY_END = "End of sleeptime memory."

MAX_CHARACTERS = 9500
"""Claude Code and Codex cut a hook's text at about 10,000."""

_LABEL = re.compile(rf"\[({ID.pattern})\]")
_MARKER = re.compile(f"({re.escape(START)}|{re.escape(END)})")
_ANY_MARKER = re.compile("|".join(map(re.escape, (START, END, MEMORY_HEADER, MEMORY_END))))
_MEMORY = re.compile(rf"{re.escape(MEMORY_HEADER)}.*?(?:{re.escape(MEMORY_END)}|\Z)", re.DOTALL)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_BREAK = re.compile(r"\n|\\{1,4}n")
_OUR_LINE = re.compile(rf"[\s\d→|:>]*(?:## |\[{ID.pattern}\])")
_SECTIONS: dict[str, int] = {section: place for place, section in enumerate(Section)}


def utf16_length(text: str) -> int:
    """A text's length as agents written in JavaScript count it."""
    return len(text.encode("utf-16-le")) // 2


def heading(section: str) -> str:
    """A section's line."""
    title = _flat(section.replace("_", " ")) or "other"
    return f"## {_flat(title[0].upper() + title[1:])}"


def line(bullet: Bullet) -> str:
    """A bullet's line."""
    return f"[{bullet.id}] {_flat(bullet.advice)}"


def render(bullets: Iterable[Bullet]) -> str:
    """The text that an agent gets. Its order ignores the ranking, so prompt caches stay warm."""
    lines: list[str] = []
    for section, group in groupby(sorted(bullets, key=_place), key=lambda bullet: bullet.section):
        lines += [heading(section), *map(line, group)]
    return "\n".join([HEADER, *lines, END]) if lines else ""


def harmless(text: str) -> str:
    """A text with no control character, marker or bullet's label in it."""
    text = _CONTROLS.sub("", text)
    return _LABEL.sub(r"(\1)", _ANY_MARKER.sub(lambda found: found[0].lower(), text))


def split_delivery(text: str) -> tuple[list[str], str]:
    """Take rendered playbooks out of a logged text: their bullets' ids, and the text that is left.

    A playbook may be escaped as JSON, or have lost its start, its middle or its end. Blocks,
    files and search results of ours are taken out too.
    """
    if MEMORY_HEADER in text:
        text = _MEMORY.sub("", text)
    if START not in text and END not in text:
        return [], text
    parts = ["", *_MARKER.split(text), ""]
    ours: list[str] = []
    rest: list[str] = []
    for before, part, after in zip(parts[:-1:2], parts[1::2], parts[2::2], strict=True):
        start, stop = 0, len(part)
        if before == START and after == END and _LABEL.search(part):
            start = stop
        elif before == START:
            start = _reach(part, backwards=False)
        elif after == END:
            stop -= _reach(part, backwards=True)
        ours += [part[:start], part[stop:]]
        rest.append(part[start:stop])
    ids = list(dict.fromkeys(_LABEL.findall(" ".join(ours))))
    # Without a bullet or our whole first line, someone only spoke of the markers.
    return (ids, "".join(rest)) if ids or HEADER in text else ([], text)


def _reach(part: str, *, backwards: bool) -> int:
    """How many characters next to a lone marker still belong to its playbook."""
    breaks: list[str] = _BREAK.findall(part)
    if not breaks:
        return len(HEADER) - len(START) if (START + part).startswith(HEADER) else 0
    step = -1 if backwards else 1
    newline = breaks[::step][0]
    own, *lines = part.split(newline)[::step]
    return len(newline.join([own, *takewhile(_OUR_LINE.match, lines)]))


def _flat(text: str) -> str:
    """Put a text on one line, with nothing in it that passes for a marker or a bullet's label."""
    return harmless(" ".join(filter(None, map(str.strip, text.splitlines()))))


def _place(bullet: Bullet) -> tuple[int, str, int, str]:
    return _SECTIONS.get(bullet.section, len(_SECTIONS)), bullet.section, len(bullet.id), bullet.id
