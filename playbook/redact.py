"""Taking secrets out of text, in linear time."""

# re2 has no type annotations.
# pyright: reportUnknownMemberType=false

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

from .judges import unquote
from .secrets import RULES

MARK = "[REDACTED]"

_FIELD = re.compile(r'("(?:[^"\\]++|\\.)*+")(?:(\s*:\s*)("(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+))?')


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`. Valid JSON stays valid."""
    clean = _blank(text)
    if clean != text and _is_json(text) and not _is_json(clean):
        clean = _FIELD.sub(_redact_field, text)
        return clean if clean == text else redact(clean)
    return clean


def _blank(text: str) -> str:
    data = original = text.encode(errors="surrogatepass")
    # Again until nothing is found: taking one secret out can show where its neighbour starts.
    while spans := sorted(_spans(data)):
        pieces: list[bytes] = []
        done = 0
        for start, end in spans:
            if start > done or not pieces:
                pieces += data[done:start], MARK.encode()
            done = max(done, end)
        data = b"".join([*pieces, data[done:]])
    return text if data is original else data.decode(errors="surrogatepass")


def _spans(data: bytes, nested: bool = False) -> Iterator[tuple[int, int]]:
    for index in _screen().Match(data) or ():
        for match in _pattern(index).finditer(data):
            groups: list[str] = [group.decode("latin-1") for group in match.groups()]
            after = data[match.end() : match.end() + 1].decode("latin-1")
            quotes, secret = unquote(groups[-1])
            start, end = match.span(len(groups))
            start, end = start + quotes, end - quotes
            if secret and secret != MARK and RULES[index].judge(*groups, after):
                yield start, end
            elif not nested:
                # The harmless `key="..."` may hold a `password=`. Any deeper would be quadratic.
                yield from ((start + a, start + b) for a, b in _spans(data[start:end], True))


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
    """Every rule in one automaton: a single pass tells which rules are worth running."""
    screen: Any = re2.Set.SearchSet(_options())
    for rule in RULES:
        screen.Add(rule.pattern.encode())
    screen.Compile()
    return screen


@cache
def _pattern(index: int) -> Any:
    return re2.compile(RULES[index].pattern.encode(), _options())


def _options() -> Any:
    options: Any = re2.Options()
    options.encoding = options.Encoding.LATIN1  # bytes as they are: fewer states than UTF-8
    options.max_mem = 32 << 20
    options.log_errors = False
    return options
