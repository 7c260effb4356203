"""Editing TOML settings."""

import tomllib
from contextlib import suppress
from difflib import SequenceMatcher
from functools import reduce
from operator import getitem
from typing import Any, cast

import tomlkit

from .settings_file import Document, Keys


class Toml(Document):
    """TOML. tomlkit keeps its comments and layout."""

    def _parse(self) -> Any:
        return tomllib.loads(self.text)

    def _put(self, keys: Keys, value: Any) -> None:
        # A new table goes last: tomlkit would put it above keys and comments that are not its own.
        if isinstance(value, dict) and self.get(*keys) is None:
            nested: Any = reduce(lambda inner, key: {key: inner}, keys[::-1], cast("Any", value))
            text = "\n\n".join(filter(None, [self._body(), tomlkit.dumps(nested)]))
            with suppress(ValueError):  # an inline table takes no more keys that way
                tomllib.loads(text)
                return self._keep(text)
        root: Any = tomlkit.parse(self._body())
        reduce(getitem, keys[:-1], root)[keys[-1]] = value
        return self._keep(root.as_string())

    def _drop(self, keys: Keys) -> None:
        root: Any = tomlkit.parse(self._body())
        del reduce(getitem, keys[:-1], root)[keys[-1]]
        old, new = (text.rstrip("\n").split("\n") for text in (self._body(), root.as_string()))
        # tomlkit counts the comments above the next table as part of the one that it removes.
        lines: list[str] = []
        for _, start, stop, *kept in SequenceMatcher(None, old, new, False).get_opcodes():
            comments = [line for line in old[start:stop] if line.lstrip().startswith("#")]
            lines += new[slice(*kept)] or comments
        self._keep("\n".join(lines))

    def _body(self) -> str:
        """The text with plain line ends, as tomlkit writes them, and none after its last line."""
        return self.text.replace(self._newline, "\n").rstrip("\n")

    def _keep(self, text: str) -> None:
        ending = self.text[len(self.text.rstrip("\r\n")) :] if self.text.strip() else "\n"
        text = text.rstrip("\n").replace("\n", self._newline)
        self.text = text and text + ending
