"""A repository's instructions as short passages, and the choice of those that the Curator sees."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from ...playbook.bullet import ID, Author, Bullet, Status
from ...playbook.recall import Index
from ..model.grounding import LONGEST, terms

NEAREST = 4
"""The most passages for one proposal or bullet."""

_BREAK = re.compile(r"(?m)(^#.*\n)|(?<=\S)\r?\n(?: *(?=[a-z`(])| +(?=[A-Z]))")
"""A line break inside a paragraph or a list item, or else a heading, whose break must stay."""
_ITEM = re.compile(r"[-*+|]|\d+[.)] ")


def split(texts: Iterable[str]) -> list[str]:
    """Each distinct line that says something, after its heading and the line that leads in to it.

    Those may turn its meaning around, as "Never:" does.
    """
    found: dict[str, str] = {}
    for text in texts:
        heading = lead = ""
        for line, is_code in _lines(text):
            if re.match(r"##+ " if is_code else r"#+ ", line):
                heading, lead = line.lstrip("# "), ""
            elif line.rstrip("*_").endswith(":") and not is_code:
                lead = line
            else:
                lead = lead if is_code or _ITEM.match(line) else ""
                passage = " > ".join(filter(None, (heading, lead, line)))
                if terms(line) and len(passage) <= 2 * LONGEST and not ID.search(line):
                    found.setdefault(line, passage)
    return list(found.values())


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    for at, part in enumerate(re.split(r"(?m)^[ \t]*```.*", text)):
        is_code = at % 2 == 1
        for line in (part if is_code else _BREAK.sub(lambda m: m[1] or " ", part)).splitlines():
            pieces = re.split(r"(?<=[.!?]) ", line) if len(line) > LONGEST else [line]
            yield from ((" ".join(each.split()), is_code) for each in pieces if each.strip())


class Passages:
    """Finds the passages that are nearest to some lessons."""

    def __init__(self, passages: Sequence[str] = ()) -> None:
        self._passages = passages
        self._index = Index(
            Bullet(str(n), None, "", passage, Status.ACTIVE, Author.USER)
            for n, passage in enumerate(passages)
        )
        self.size = sum(map(_size, passages))

    def near(self, lessons: Iterable[str], room: int) -> tuple[str, ...]:
        """As many as fit in `room` bytes, in their own order. Each lesson's nearest come first."""
        ranked = [self._index.similar(lesson, NEAREST) for lesson in lessons if self._passages]
        chosen: list[int] = []
        for n in dict.fromkeys(int(b.id) for b in chain(*zip_longest(*ranked)) if b):
            if (size := _size(self._passages[n])) <= room:
                chosen.append(n)
                room -= size
        return tuple(self._passages[n] for n in sorted(chosen))


def _size(passage: str) -> int:
    return len(f"I: {passage}\n".encode())
