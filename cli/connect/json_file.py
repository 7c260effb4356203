"""Editing JSON settings."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .settings_file import Document, Keys

_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//[^\r\n]*|/\*.*?(?:\*/|\Z)', re.S)
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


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
