"""Cutting a stream into records: JSON lines, or one JSON document."""

from collections.abc import Iterator
from io import BufferedIOBase
from typing import Any

from msgspec import Struct, field

from ..adapter import Record
from ..decode import NotJsonError, parts, values
from .stream import DAMAGE, skip_line

MAX_LINE = 64 << 20
MAX_DOCUMENT = 256 << 20


class Tally(Struct):
    """How often something went wrong, and on which line it first did."""

    count: int = 0
    first: int = 0

    def add(self, line: int) -> None:
        """Count one more."""
        self.count += 1
        self.first = self.first or line


class Cursor(Struct, omit_defaults=True):
    """A place in a stream, and what was passed over on the way there."""

    offset: int = 0
    line: int = 1
    begun: bool = False
    """Something other than blank lines lies behind."""
    skipping: bool = False
    """The place is inside a line that is too long."""
    document: bool = False
    """The stream was read as a whole, and must be again if it changes."""
    element: int = 0
    """Where to go on in a document that is a large array. Zero once all of it is read."""
    bad: Tally = field(default_factory=Tally)
    long: Tally = field(default_factory=Tally)
    obstacle: str = ""
    """Why the cursor stands short of the end."""


def records(stream: BufferedIOBase, cursor: Cursor, until: int) -> Iterator[Record]:
    """The records from the cursor to the first line end past `until`. The cursor moves along."""
    if cursor.document and not cursor.element:
        return
    cursor.obstacle = ""
    try:
        for value in (
            _document(stream, cursor) if cursor.document else _lines(stream, cursor, until)
        ):
            if isinstance(value, dict):
                yield value
    except EOFError:
        cursor.obstacle = "its compressed data ends early"
    except DAMAGE:
        cursor.obstacle = "its compressed data is damaged"


def _lines(stream: BufferedIOBase, cursor: Cursor, until: int) -> Iterator[Any]:
    stream.seek(cursor.offset)
    while cursor.offset < until:
        if cursor.skipping:
            cursor.skipping = not skip_line(stream)
            cursor.offset = stream.tell()
            if cursor.skipping:
                return
            cursor.line += 1
        if not (line := stream.readline(MAX_LINE + 1)):
            return
        ended = line.endswith(b"\n")
        if len(line) > MAX_LINE and not ended:
            if not cursor.begun:
                if _is_only_line(stream):
                    yield from _document(stream, cursor)
                    return
                stream.seek(cursor.offset + len(line))
            cursor.long.add(cursor.line)
            cursor.begun = cursor.skipping = True
            cursor.offset += len(line)
            continue
        if not cursor.begun and line.startswith((b"\xff\xfe", b"\xfe\xff")):
            cursor.obstacle = "it is UTF-16; save it as UTF-8"
            return
        found: list[Any] = []
        try:
            found.extend(values(line))
        except NotJsonError as error:
            if not ended:
                cursor.obstacle = f"line {cursor.line} is unfinished or is not JSON"
                return
            if not cursor.begun and error.unfinished:
                if _continues(line, stream):
                    yield from _document(stream, cursor)
                    return
                stream.seek(cursor.offset + len(line))
            cursor.bad.add(cursor.line)
            cursor.begun = True
        yield from found
        cursor.begun = cursor.begun or bool(found)
        cursor.offset += len(line)
        cursor.line += ended
        if not ended:
            return


def _is_only_line(stream: BufferedIOBase) -> bool:
    return not skip_line(stream) or not stream.read(4096).strip()


def _continues(first: bytes, stream: BufferedIOBase) -> bool:
    """Whether the next lines carry on the value that the first opens, or that line was just cut."""
    head = first + stream.read(4096) + stream.readline(MAX_LINE) + stream.readline(MAX_LINE)
    try:
        next(values(head), None)
    except NotJsonError as error:
        if error.unfinished or first.strip() in (b"{", b"["):
            return True
        # Either a damaged document or a torn line. Only after a torn line do new records start.
        return not any(line.startswith(b'{"') for line in head.split(b"\n")[error.line - 1 :])
    return True


def _document(stream: BufferedIOBase, cursor: Cursor) -> Iterator[Any]:
    cursor.document = True
    stream.seek(0)
    data = stream.read(MAX_DOCUMENT + 1)
    if len(data) > MAX_DOCUMENT:
        cursor.obstacle = (
            f"it is one JSON document of over {MAX_DOCUMENT >> 20} MiB; write it as JSON lines"
        )
        return
    cursor.offset = len(data)
    first, cursor.element, room = cursor.element, 0, MAX_LINE
    try:
        for index, part in enumerate(parts(data)[first:], first):
            if room <= 0:
                cursor.element = index
                return
            room -= len(part)
            yield from values(bytes(part))
    except NotJsonError as error:
        fault = "unfinished" if error.unfinished else f"not valid JSON at line {error.line}"
        cursor.obstacle = f"the document is {fault}"
