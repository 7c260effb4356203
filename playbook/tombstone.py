"""What must stay gone, in a form that holds none of it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Literal

from msgspec import Struct

from .bullet import Bullet
from .evidence import lesson_key

FORGOTTEN = "[forgotten]"
"""Stands in for the text of an event that was forgotten from a session that was not."""


class Fingerprint(Struct, frozen=True):
    """Enough to find a text inside another, and too little to read it."""

    length: int
    checksum: int
    """Sixteen bits of a sum over its characters, which a sliding window can compute."""
    digest: str


class Tombstone(Struct, frozen=True):
    """One `forget`. Erasing needs nothing else, so a crash or an old backup can be caught up."""

    id: int
    kind: Literal["bullet", "session", "project", "source", "text", "topic"]
    at: float
    sessions: tuple[int, ...] = ()
    """Hashes of session ids."""
    projects: tuple[int, ...] = ()
    """Hashes of project names."""
    bullets: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    """Keys of the bullets' lessons and of their wordings."""
    texts: tuple[Fingerprint, ...] = ()
    paths: tuple[int, ...] = ()
    """Hashes of the files and folders that are not to be indexed."""
    lines: tuple[int, ...] = ()
    """Hashes of lines of blocks and artifacts."""
    withdrawn: tuple[str, ...] = ()
    """Keys of the wordings that went with the rest. New work may teach them, but no import."""


def spellings(text: str) -> list[str]:
    """A text in lower case, as it stands in plain text and inside JSON strings."""
    escaped = (json.dumps(text, ensure_ascii=ascii)[1:-1] for ascii in (False, True))
    return list(dict.fromkeys(each.casefold() for each in (text, *escaped)))


def fingerprints(text: str) -> tuple[Fingerprint, ...]:
    """The fingerprints of a text's spellings."""
    return tuple(
        Fingerprint(len(each), sum(ord(c) ** 3 for c in each) & 0xFFFF, _digest(each))
        for each in spellings(text)
    )


def wording_key(project: str | None, content: str) -> str:
    """The same for two bullets of a project that differ only in case, spacing and a full stop."""
    return lesson_key(project, "wording", " ".join(content.lower().split()).rstrip("."))


class Ban:
    """Recognises what some tombstones keep out."""

    def __init__(self, tombstones: Iterable[Tombstone]) -> None:
        self.lessons: set[str] = set()
        self.paths: set[int] = set()
        self._texts: defaultdict[tuple[int, int], set[str]] = defaultdict(set)
        for tombstone in tombstones:
            self.lessons.update(tombstone.lessons)
            self.paths.update(tombstone.paths)
            for each in tombstone.texts:
                self._texts[each.length, each.checksum].add(each.digest)

    @property
    def has_text(self) -> bool:
        """Whether `found_in` can find anything."""
        return bool(self._texts)

    def found_in(self, texts: Sequence[str]) -> set[int]:
        """The places of those texts that hold a forgotten one."""
        if not self._texts:
            return set()
        step = 2000  # bounds the arrays' size
        return {
            start + place
            for start in range(0, len(texts), step)
            for place in self._search([text.casefold() for text in texts[start : start + step]])
        }

    def blanked(self, text: str) -> str | None:
        """A text with the lines that hold a forgotten one blanked, or None if it spans lines."""
        if not self.found_in([text]):
            return text
        held = self.found_in(lines := text.split("\n"))
        text = "\n".join(FORGOTTEN if place in held else line for place, line in enumerate(lines))
        return None if self.found_in([text]) else text

    def covers(self, bullet: Bullet) -> bool:
        """Whether a bullet is a forgotten one, word for word or by its lesson."""
        return bool(self.lessons) and not self.lessons.isdisjoint(
            (bullet.lesson, *(wording_key(each, bullet.content) for each in (bullet.project, None)))
        )

    def _search(self, texts: list[str]) -> Iterable[int]:
        import numpy as np

        joined = "\0" + "\0".join(texts)
        starts = np.cumsum([len(text) + 1 for text in texts])
        codes = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32).astype(np.uint16)
        sums = np.cumsum(codes * codes * codes, dtype=np.uint16)
        for (length, checksum), digests in self._texts.items():
            for before in np.flatnonzero(sums[length:] - sums[:-length] == checksum).tolist():
                if _digest(joined[before + 1 : before + 1 + length]) in digests:
                    yield int(np.searchsorted(starts, before, side="right"))


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=16, person=b"forgotten").hexdigest()
