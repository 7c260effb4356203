"""Taking secrets and personal data out of text, in linear time."""

# re2 has no type annotations.
# pyright: reportUnknownMemberType=false

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

from .secrets import named, personal, unnamed
from .secrets.finder import Span
from .secrets.names import kind_of
from .secrets.values import Look, look

MARK = "[REDACTED]"

_FIELD = re.compile(r'("(?:[^"\\]++|\\.)*+")(?:(\s*:\s*)("(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+))?')
_FINDERS = (*named.FINDERS, *unnamed.FINDERS, *personal.FINDERS)
_ESCAPE = re.compile(r"\\(?:\\?[ntr]|u001b\[[\d;]*m)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_BARE_KEY = re.compile(r"\s*(?:\d+[→\t])?(?![\da-f]{40}\b)[\da-f]{32,}\s*")
_WIDE = dict(zip("：＝，。；（）“”‘’「」", ':=, ;()""\'\'""', strict=True))  # noqa: RUF001


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`. Valid JSON stays valid."""
    clean = _blank(text)
    # In JSON, a match may run over punctuation, and `\u` escapes may hide a name.
    escaped = "\\" in text and "\\u" in text  # one character is much faster to look for
    if (escaped or (clean != text and not _is_json(clean))) and _is_json(text):
        clean = _FIELD.sub(_redact_field, clean if _is_json(clean) else text)
        return clean if clean == text else redact(clean)
    return clean


def is_bare_key(output: str) -> bool:
    """Whether a tool printed nothing but long hex, as from a key file, and not a commit's hash."""
    return bool(_BARE_KEY.fullmatch(output))


def may_be_secret(value: str, name: str = "") -> bool:
    """Whether a command-line value could be a password. `name` is its flag or variable.

    Plain words cannot be told from a password, so their name decides: they count after a telling
    name or `-p`, `-P`, `-w`, `-W` and `-a`; from six characters on after another letter or no name;
    and not after a name that says something else, such as `--branch`.
    """
    if MARK in value or redact(value) != value:
        return True
    looks = look(value)
    if looks is not Look.PLAIN:
        return looks is not Look.HARMLESS
    told = kind_of(name)
    if re.fullmatch(r"[\d.,:+%-]+", value):
        return bool(told and told.itself and told.kind.assigned < Look.HEX)
    letters = name.lstrip("-/")
    return bool(told) or letters in [*"pPwWa"] or (len(letters) < 2 and len(value) >= 6)


def _blank(text: str) -> str:
    # Again until nothing is found: taking one secret out can show where its neighbour starts.
    while found := spans(text):
        pieces: list[str] = []
        done = 0
        for start, end in found:
            if start > done or not pieces:
                pieces += text[done:start], MARK
            done = max(done, end)
        text = "".join([*pieces, text[done:]])
    return text


def spans(text: str) -> list[Span]:
    """Where one pass finds something to redact, in order. Spans may overlap."""
    plain = _unescaped(text)
    data = plain.encode(errors="replace")  # RE2 refuses a lone surrogate
    hits: list[int] | None = _screen().Match(data)
    if not hits:
        return []
    return sorted(
        (start, end)
        for index in hits
        for place in _places(_pattern(index), data)
        for start, end in _FINDERS[index].find(plain, *place)
        if text[start:end] not in ("", MARK)
    )


def _places(pattern: Any, data: bytes) -> Iterator[Span]:
    """Each match, or its one group, in characters. RE2 counts them far more slowly."""
    group, done, characters = pattern.groups, 0, 0
    for match in pattern.finditer(data):
        first, last = match.span(group)
        start = characters + len(data[done:first].decode())
        done, characters = last, start + len(data[first:last].decode())
        yield start, characters


def _unescaped(text: str) -> str:
    """The text as the finders read it: no escapes, colours or wide signs, at the same length."""
    if "\\" in text:
        text = _ESCAPE.sub(_blanks, text)
    if "\x1b" in text:
        text = _COLOUR.sub(_blanks, text)
    if not text.isascii():
        for wide, plain in _WIDE.items():
            text = text.replace(wide, plain)
    if "%" in text:
        text = text.replace("%20", "   ")
    return text.replace(MARK, "*" * len(MARK))


def _blanks(escape: re.Match[str]) -> str:
    return {"n": "\n", "t": "\t"}.get(escape[0][-1], "").ljust(len(escape[0]))


def _redact_field(field: re.Match[str]) -> str:
    """One string, or one name and its value, so that no match runs over JSON's own punctuation."""
    name, colon, value = field.groups("")
    if value.startswith('"'):
        value = _redact_string(value)
    if value and _blank(name + colon + value) != _blank(name) + colon + value:
        value = f'"{MARK}"'
    return _redact_string(name) + colon + value


def _redact_string(literal: str) -> str:
    text = json.loads(literal)
    return literal if (clean := redact(text)) == text else json.dumps(clean)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


@cache
def _screen() -> Any:
    """Every finder in one automaton: a single pass tells which are worth running."""
    options: Any = re2.Options()
    options.max_mem, options.log_errors = 16 << 20, False
    screen: Any = re2.Set.SearchSet(options)
    for finder in _FINDERS:
        screen.Add(finder.screen or finder.pattern)
    screen.Compile()
    return screen


@cache
def _pattern(index: int) -> Any:
    return re2.compile(_FINDERS[index].pattern)
