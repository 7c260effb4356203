"""What must stay gone, in a form that holds none of it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from .bullet import Bullet, wording
from .clip import CUT
from .evidence import lesson_key

FORGOTTEN = "[forgotten]"
"""Stands in for the text of an event that was forgotten from a session that was not."""

SHORTEST_END = 12
"""The shortest head or tail of a text that gets a fingerprint. A shorter one could be guessed."""

TombstoneKind = Literal["bullet", "session", "user", "project", "source", "text", "topic"]

_LONGEST_MARK = 9
_WORD_START = re.compile(r"(?<![^\W_])|(?<=\\[nt])")
_WORD_END = re.compile(r"(?:e?s)?(?![^\W_])")


class Fingerprint(Struct, frozen=True, omit_defaults=True):
    """Enough to find a text inside another, and too little to read it."""

    length: int
    checksum: int
    """Sixteen bits of a sum over its characters, which a sliding window can compute."""
    digest: str
    where: Literal["anywhere", "word", "before a cut", "after a cut"] = "anywhere"
    reach: int = 0
    """How many characters may lie between it and the cut."""


class Tombstone(Struct, frozen=True):
    """One `forget`. Erasing needs nothing else, so a crash or an old backup can be caught up."""

    id: int
    kind: TombstoneKind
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
    """Wording keys of the bullets and lines that went. New work may teach them, but no import."""
    topic: tuple[Fingerprint, ...] = ()
    """What names this is erased, but unlike `texts` it is not kept out of new logs."""


def spellings(text: str) -> list[str]:
    """A text in lower case, as it stands in plain text and inside JSON strings."""
    escaped = (json.dumps(text, ensure_ascii=ascii)[1:-1] for ascii in (False, True))
    return list(dict.fromkeys(each.casefold() for each in (text, *escaped)))


def fingerprints(text: str) -> tuple[Fingerprint, ...]:
    """What finds a text in any of its spellings, and a head or tail of it that clipping left."""
    return tuple(found for each in spellings(text) for found in (fingerprint(each), *_ends(each)))


def topic_fingerprints(topic: str) -> tuple[Fingerprint, ...]:
    """What finds a topic's name as whole words, or in the plural."""
    return tuple(replace(fingerprint(each), where="word") for each in spellings(topic) if each)


def fingerprint(text: str) -> Fingerprint:
    """What finds exactly this text, in any case."""
    text = text.casefold()
    return Fingerprint(len(text), sum(ord(c) ** 3 for c in text) & 0xFFFF, _digest(text))


def _ends(text: str) -> Iterator[Fingerprint]:
    """Heads and tails of doubling length, each of which stands for the pieces up to the next.

    With one for every length, the text could be guessed a character at a time.
    """
    length = SHORTEST_END
    while length < len(text):
        reach = min(2 * length, len(text)) - length - 1
        yield replace(fingerprint(text[:length]), where="before a cut", reach=reach)
        yield replace(fingerprint(text[-length:]), where="after a cut", reach=reach)
        length *= 2


def wording_key(project: str | None, content: str) -> str:
    """The same for two bullets of a project that differ only in case, spacing and a full stop."""
    return lesson_key(project, "wording", wording(content))


class Ban:
    """Recognises what some tombstones keep out."""

    def __init__(self, tombstones: Iterable[Tombstone] = (), texts: Iterable[Fingerprint] = ()):
        self.lessons: set[str] = set()
        self.paths: set[int] = set()
        self.former_names: dict[str, tuple[str, ...]] = {}
        """The other names of each project, which the keys of its forgotten lessons may hash."""
        every = set(texts)
        for tombstone in tombstones:
            self.lessons.update(tombstone.lessons)
            self.paths.update(tombstone.paths)
            every.update(tombstone.texts)
        self._texts: dict[int, dict[int, list[Fingerprint]]] = {}
        for each in every:
            self._texts.setdefault(each.length, {}).setdefault(each.checksum, []).append(each)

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
            (*bullet.lessons, *self.wording_keys(bullet), wording_key(None, bullet.content))
        )

    def wording_keys(self, bullet: Bullet) -> list[str]:
        """The keys of a bullet's wording under each name that its project has had."""
        names = (bullet.project, *self.former_names.get(bullet.project or "", ()))
        return [wording_key(name, bullet.content) for name in names]

    def _search(self, texts: list[str]) -> Iterable[int]:
        import numpy as np

        joined = "\0" + "\0".join(texts)
        starts = np.cumsum([len(text) + 1 for text in texts])
        codes = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32).astype(np.uint16)
        sums = np.cumsum(codes * codes * codes, dtype=np.uint16)
        for length, by_checksum in self._texts.items():
            windows = sums[length:] - sums[:-length]
            for checksum, candidates in by_checksum.items():
                for before in np.flatnonzero(windows == checksum).tolist():
                    digest = _digest(joined[before + 1 : before + 1 + length])
                    for each in (each for each in candidates if each.digest == digest):
                        place = int(np.searchsorted(starts, before, side="right"))
                        start = before - (int(starts[place - 1]) if place else 0)
                        if _has_neighbours(each, texts[place], start):
                            yield place


def _has_neighbours(found: Fingerprint, text: str, start: int) -> bool:
    """Whether a fingerprint's text, found at `start`, has the neighbours that it needs."""
    end, span = start + found.length, found.reach + _LONGEST_MARK
    match found.where:
        case "anywhere":
            return True
        case "word":
            return bool(_WORD_START.match(text, start) and _WORD_END.match(text, end))
        case "before a cut":
            cuts = CUT.finditer(text, end, end + span)
            return any(cut.start() - end <= found.reach for cut in cuts)
        case "after a cut":
            cuts = CUT.finditer(text, max(start - span, 0), start)
            return any(start - cut.end() <= found.reach for cut in cuts)


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=16, person=b"forgotten").hexdigest()
