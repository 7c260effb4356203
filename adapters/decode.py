"""JSON as programs really write it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec

_strict = msgspec.json.Decoder().decode
_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode
_lenient = json.JSONDecoder(strict=False, parse_constant=lambda _: None).raw_decode

_GAP = re.compile(r"[\s\0\ufeff\x1e,]*")
_CUT_WORD = re.compile(r"[\w.+-]*")
_SURROGATE = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)


class NotJsonError(ValueError):
    """Raised once the values before the fault have been given."""

    def __init__(self, line: int, unfinished: bool = False) -> None:
        self.line = line
        self.unfinished = unfinished
        """Nothing is wrong yet but that the data stops."""


def values(data: bytes) -> Iterator[Any]:
    """Each JSON value in the data. A top-level array gives its elements."""
    try:
        value = _strict(data)
    except (ValueError, RecursionError):
        return _salvage(data)
    return iter(_spread(value))


def parts(data: bytes) -> Sequence[bytes | msgspec.Raw]:
    """An array's elements, not yet decoded, which takes many times their size. Else the whole."""
    try:
        return _elements(data)
    except (ValueError, RecursionError):
        return [data]


def _spread(value: Any) -> list[Any]:
    return value if type(value) is list else [value]  # pyright: ignore[reportUnknownVariableType]


def _salvage(data: bytes) -> Iterator[Any]:
    """The slow way, for values side by side, padding, NaN, lone surrogates and invalid UTF-8."""
    text = data.decode(errors="replace").rstrip("\0 \t\r\n")
    text = _SURROGATE.sub(lambda escape: "\ufffd" if escape[1] else escape[0], text)
    at = 0
    while (gap := _GAP.match(text, at)) and gap.end() < len(text):
        at = gap.end()
        if text[at] not in "{[":  # or a plain log's dates would be read as numbers
            yield from _after_debris(text, at)
            raise NotJsonError(text.count("\n", 0, at) + 1)
        try:
            value, at = _lenient(text, at)
        except json.JSONDecodeError as error:
            stops = bool(_CUT_WORD.fullmatch(text, error.pos)) or "Unterminated" in error.msg
            yield from _after_debris(text, error.pos)
            raise NotJsonError(error.lineno, stops) from None
        except (ValueError, RecursionError):
            raise NotJsonError(text.count("\n", 0, at) + 1) from None
        yield from _spread(value)


def _after_debris(text: str, fault: int) -> Iterator[Any]:
    """The record that follows a torn one, as when an agent crashed mid-line and then resumed."""
    start = text.find('{"', max(fault - 2, 1))  # a torn string ends at the next record's `{"`
    if start > 0:
        with suppress(ValueError, RecursionError):
            value, end = _lenient(text, start)
            if end == len(text):
                yield value
