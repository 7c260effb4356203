"""Settings files, edited so that every byte that is not ours stays as the user left it."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ...daemon.managed import read
from ...playbook.refusal import Refusal

Keys = tuple[str | int, ...]

_BOM = "\ufeff"
_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//[^\r\n]*|/\*.*?(?:\*/|\Z)', re.S)
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class Change(NamedTuple):
    """One value that is set, or removed when `after` is None."""

    keys: Keys
    after: Any


class Document(ABC):
    """A file in memory, with the changes made to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.original = read(path)
        self.changes: list[Change] = []
        try:
            self.text = self.original.decode("utf-8-sig")
            self._data = self._parse()
        except (ValueError, TOMLKitError, RecursionError) as error:
            raise Refusal(f"Cannot parse {path}: {error}. Fix it, then try again.") from error
        self._newline = "\r\n" if "\r\n" in self.text else "\n"

    def content(self) -> bytes:
        """The bytes to write."""
        return (_BOM * self.original.startswith(_BOM.encode()) + self.text).encode()

    def get(self, *keys: str | int) -> Any:
        """A value, or None if it is not set."""
        value = self._data
        for depth, key in enumerate(keys):
            if not isinstance(value, list if isinstance(key, int) else dict):
                kind = "a list" if isinstance(key, int) else "an object"
                name = dotted(keys[:depth]) or "the top level"
                raise Refusal(f"In {self.path}, {name} should be {kind}. Fix it, then try again.")
            value = self._child(value, key)
            if value is None:
                return None
        return value

    def put(self, keys: Keys, value: Any) -> None:
        """Set a value, making the containers above it. An index past a list's end appends."""
        if self.get(*keys) == value:
            return
        self.changes.append(Change(keys, value))
        while len(keys) > 1 and self.get(*keys[:-1]) is None:
            keys, value = keys[:-1], [value] if isinstance(keys[-1], int) else {keys[-1]: value}
        self._put(keys, value)
        self._data = self._parse()

    def drop(self, keys: Keys) -> None:
        """Remove a value, and the containers that it leaves empty."""
        self.changes.append(Change(keys, None))
        while len(keys) > 1 and len(self.get(*keys[:-1])) == 1:
            keys = keys[:-1]
        self._drop(keys)
        self._data = self._parse()

    @staticmethod
    def _child(value: Any, key: str | int) -> Any:
        try:
            return value[key]
        except LookupError:
            return None

    @abstractmethod
    def _parse(self) -> Any: ...

    @abstractmethod
    def _put(self, keys: Keys, value: Any) -> None: ...

    @abstractmethod
    def _drop(self, keys: Keys) -> None: ...


def dotted(keys: Keys) -> str:
    """`hooks.SessionStart[0]`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)[1:]


class Toml(Document):
    """TOML. tomlkit keeps its comments and layout."""

    def _parse(self) -> Any:
        return tomlkit.parse(self.text).unwrap()

    def _put(self, keys: Keys, value: Any) -> None:
        self._edit(keys, value)

    def _drop(self, keys: Keys) -> None:
        self._edit(keys, None)

    def _edit(self, keys: Keys, value: Any) -> None:
        # tomlkit ends the lines that it adds with "\n", whatever the file uses.
        crlf = self.text.count("\r\n") == self.text.count("\n") > 0
        root: Any = tomlkit.parse(self.text.replace("\r\n", "\n") if crlf else self.text)
        table = root
        for key in keys[:-1]:
            table = table[key]
        if value is None:
            del table[keys[-1]]
        else:
            table[keys[-1]] = value
        ending = self.text[len(self.text.rstrip("\r\n")) :] if self.text.strip() else "\n"
        text = root.as_string().rstrip("\r\n")
        self.text = (text.replace("\n", "\r\n") if crlf else text) + ending * bool(text)


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


class Json(Document):
    """JSON, changed by splicing its text. Gemini CLI allows comments in it."""

    def __init__(self, path: Path, *, comments: bool = False) -> None:
        self._comments = comments
        super().__init__(path)

    def _parse(self) -> Any:
        if not self.text.strip():
            self.text = "{}\n"
        self._bare = self.text
        """The text with its comments blanked, so that positions agree."""
        if self._comments:
            self._bare = _COMMENT.sub(lambda m: m[1] or re.sub(r"[^\r\n]", " ", m[0]), self.text)
        return json.loads(self._bare)

    def _put(self, keys: Keys, value: Any) -> None:
        opening, members = self._container(keys[:-1])
        if old := {each.key: each for each in members}.get(keys[-1]):
            self._splice(old.value, old.end, self._written(value, self._margin(old.start)))
            return
        name = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
        if not members:
            outer = self._margin(opening)
            margin = outer + self._step()
            text = self._newline + margin + name + self._written(value, margin)
            self._splice(opening + 1, opening + 1, text + self._newline + outer)
        elif "\n" not in self._bare[opening : members[-1].start]:
            text = f", {name}{json.dumps(value, ensure_ascii=False)}"
            self._splice(members[-1].end, members[-1].end, text)
        else:
            end, margin = members[-1].end, self._margin(members[-1].start)
            text = f",{self._newline}{margin}{name}{self._written(value, margin)}"
            self._splice(end, end, text)

    def _drop(self, keys: Keys) -> None:
        opening, members = self._container(keys[:-1])
        at = max(number for number, each in enumerate(members) if each.key == keys[-1])
        gone = members[at]
        if len(members) == 1:
            rest = self.text[gone.end :]
            self._splice(gone.end, len(self.text) - len(rest.lstrip()), "")
        comma = self._bare.find(",", *self._gap(members, at)) if len(members) > 1 else -1
        if comma > gone.start:
            self._splice(comma, comma + 1, "")
        # The space before it goes too, unless that would join what follows to a comment's line.
        start = len(self.text[: gone.start].rstrip())
        after_comment = self._bare[start - 1] == " "
        self._splice(gone.start if after_comment else max(start, opening + 1), gone.end, "")
        if 0 <= comma < gone.start:
            self._splice(comma, comma + 1, "")

    @staticmethod
    def _gap(members: list[_Member], at: int) -> tuple[int, int]:
        """Where the comma is that goes with a member: before it, or after the first."""
        left, right = members[max(at, 1) - 1 :][:2]
        return left.end, right.start

    def _container(self, keys: Keys) -> tuple[int, list[_Member]]:
        """Where an object or a list opens, and its members."""
        opening = self._skip(0)
        for key in keys:
            opening = {each.key: each.value for each in self._members(opening)}[key]
        return opening, list(self._members(opening))

    def _members(self, opening: int) -> Iterator[_Member]:
        at, number = self._skip(opening + 1), 0
        while self._bare[at] not in "]}":
            key, value = number, at
            if self._bare[opening] == "{":
                key, value = _DECODER.raw_decode(self._bare, at)
                value = self._skip(value)
            end = _DECODER.raw_decode(self._bare, value)[1]
            yield _Member(key, at, value, end)
            at, number = self._skip(end), number + 1

    def _skip(self, at: int) -> int:
        gap = _GAP.match(self._bare, at)
        return gap.end() if gap else at

    def _margin(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip())]

    def _step(self) -> str:
        found = re.search(r'\n([ \t]+)"', self.text)
        return found[1] if found else "  "

    def _written(self, value: Any, margin: str) -> str:
        text = json.dumps(value, indent=self._step(), ensure_ascii=False)
        return text.replace("\n", self._newline + margin)

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
