"""Settings files, edited so that every byte that is not ours stays as the user left it."""

import json
from abc import ABC, abstractmethod
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...daemon.publish.atomic_write import read
from ...playbook.errors import UserError

Keys = tuple[str | int, ...]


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
        except (ValueError, RecursionError) as error:
            raise UserError(f"Cannot parse {path}: {error}. Fix it, then try again.") from error
        self._newline = "\r\n" if self.text.count("\r\n") == self.text.count("\n") > 0 else "\n"

    def content(self) -> bytes:
        """The bytes to write."""
        return self.text.encode("utf-8-sig" if self.original.startswith(BOM_UTF8) else "utf-8")

    def get(self, *keys: str | int) -> Any:
        """A value, or None if it is not set."""
        value = self._data
        for depth, key in enumerate(keys):
            if not isinstance(value, list if isinstance(key, int) else dict):
                kind = "a list" if isinstance(key, int) else "an object"
                name = dotted(keys[:depth]) or "the top level"
                raise UserError(f"In {self.path}, {name} should be {kind}. Fix it, then try again.")
            value = self._child(value, key)
            if value is None:
                return None
        return value

    def put(self, keys: Keys, value: Any) -> None:
        """Set a value, making the containers above it. An index past a list's end appends."""
        if self.get(*keys) == value:
            return
        self.changes.append(Change(keys, value))
        *above, last = keys
        while above and self.get(*above) is None:
            last, value = above.pop(), [value] if isinstance(last, int) else {last: value}
        self._put((*above, last), value)
        if isinstance(last, int):
            self.get(*above)[last : last + 1] = [value]
        else:
            self.get(*above)[last] = value
        self._verify()

    def drop(self, keys: Keys) -> None:
        """Remove a value, and the containers that it leaves empty."""
        self.changes.append(Change(keys, None))
        *above, last = keys
        while above and len(self.get(*above)) == 1:
            last = above.pop()
        self._drop((*above, last))
        del self.get(*above)[last]
        self._verify()

    def _verify(self) -> None:
        """Refuse an edit of the text that changed more, or less, than was meant."""
        with suppress(ValueError):
            if _canonical(self._parse()) == _canonical(self._data):
                return
        name = dotted(self.changes[-1].keys)
        raise UserError(f"Cannot change {name} in {self.path} safely. Change it by hand.")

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


def _canonical(data: Any) -> str:
    return json.dumps(data, sort_keys=True, default=str)


def dotted(keys: Keys) -> str:
    """`hooks.SessionStart[0]`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)[1:]
