"""Which bullets an agent gets: at the start, for a prompt, and after a failure."""

import re
from collections import defaultdict
from collections.abc import Iterable, Set
from functools import cached_property
from math import log, log1p

from .bullet import Author, Bullet, Section, Status
from .render import END, HEADER, MAX_CHARACTERS, heading, line, tokens
from .signature import signatures

NONE: Set[str] = frozenset()
MAX_MISFITS = 50
"""Packing stops after this many bullets that did not fit, rather than try a whole playbook."""


class Index:
    """One project's bullets and the global ones. Immutable, so threads can share it.

    Answers come best first, and render within `budget` tokens. `skip` names the bullets that the
    agent has already. `cap` also keeps the text within what a hook may say.
    """

    def __init__(self, bullets: Iterable[Bullet]) -> None:
        wanted = (Status.ACTIVE, Status.CANDIDATE)
        self.bullets = [bullet for bullet in bullets if bullet.status in wanted]

    def essentials(self, budget: int, skip: Set[str] = NONE, *, cap: bool = False) -> list[Bullet]:
        """What to know before any task."""
        return self._pack(self._ranked, budget, skip, cap)

    def relevant(
        self, query: str, budget: int, skip: Set[str] = NONE, *, cap: bool = False
    ) -> list[Bullet]:
        """What bears on a prompt, which may be nothing."""
        near = [b for b in self.similar(query, 20) if b.status is Status.ACTIVE]
        return self._pack(dict.fromkeys([*self._answering(query), *near]), budget, skip, cap)

    def fixes(
        self, output: str, budget: int, skip: Set[str] = NONE, *, cap: bool = False
    ) -> list[Bullet]:
        """What answers the errors in a call's output."""
        return self._pack(self._answering(output), budget, skip, cap)

    def similar(self, text: str, n: int) -> list[Bullet]:
        """The `n` bullets nearest in words, candidates included."""
        scores: defaultdict[int, float] = defaultdict(float)
        for word in set(re.findall(r"\w{4,}", text.lower())):
            rows = self._postings.get(word, ())
            for row in rows:
                scores[row] += log(1 + len(self.bullets) / len(rows))
        return [self.bullets[row] for row in sorted(scores, key=lambda row: -scores[row])[:n]]

    @cached_property
    def _postings(self) -> dict[str, list[int]]:
        postings: defaultdict[str, list[int]] = defaultdict(list)
        for row, bullet in enumerate(self.bullets):
            for word in set(re.findall(r"\w{4,}", bullet.content.lower())):
                postings[word].append(row)
        return postings

    @cached_property
    def _ranked(self) -> list[Bullet]:
        active = (bullet for bullet in self.bullets if bullet.status is Status.ACTIVE)
        return sorted(active, key=_standing, reverse=True)

    @cached_property
    def _by_trigger(self) -> dict[str, list[Bullet]]:
        found: defaultdict[str, list[Bullet]] = defaultdict(list)
        for bullet in self.bullets:
            for trigger in bullet.triggers:
                found[trigger].append(bullet)
        return found

    @cached_property
    def _rivals(self) -> dict[str, set[str]]:
        """Who contradicts whom, whichever of the two says so."""
        rivals: defaultdict[str, set[str]] = defaultdict(set)
        for bullet in self.bullets:
            for other in bullet.conflicts:
                rivals[bullet.id].add(other)
                rivals[other].add(bullet.id)
        return rivals

    @cached_property
    def _overruled(self) -> set[str]:
        """The losing side of each conflict. No query has a say, so every answer takes one side."""
        lost: set[str] = set()
        disputed = (bullet for bullet in self.bullets if bullet.id in self._rivals)
        for bullet in sorted(disputed, key=_standing, reverse=True):
            if bullet.id not in lost:
                lost |= self._rivals[bullet.id] - {bullet.id}
        return lost

    def _answering(self, output: str) -> list[Bullet]:
        errors = signatures(output) if self._by_trigger else ()
        found = {b.id: b for error in errors for b in self._by_trigger.get(error, ())}
        return sorted(found.values(), key=_standing, reverse=True)

    def _pack(
        self, ranked: Iterable[Bullet], budget: int, skip: Set[str], cap: bool
    ) -> list[Bullet]:
        """Take bullets in order while they fit. One that is too long does not stop the rest."""
        frame = f"{HEADER}\n{END}"
        spent, length, misfits = tokens(frame), len(frame), 0
        chosen: list[Bullet] = []
        sections: set[str] = set()
        for bullet in ranked:
            if bullet.id in skip or bullet.id in self._overruled:
                continue
            # New evidence can turn a conflict after the agent was given the other side.
            if not skip.isdisjoint(self._rivals.get(bullet.id, ())):
                continue
            text = f"{line(bullet)}\n"
            if bullet.section not in sections:
                text += f"{heading(bullet.section)}\n"
            # Agents written in JavaScript count UTF-16 units.
            cost, size = tokens(text), len(text.encode("utf-16-le")) // 2
            if spent + cost <= budget and not (cap and length + size >= MAX_CHARACTERS):
                chosen.append(bullet)
                sections.add(bullet.section)
                spent, length = spent + cost, length + size
            elif (misfits := misfits + 1) == MAX_MISFITS:
                break
        return chosen


def merit(bullet: Bullet) -> float:
    """What the evidence says: 0 for none, and below 0 when the bullet did more harm than good."""
    return log1p(bullet.support + bullet.helpful) - log1p(2 * bullet.harmful)


def _standing(bullet: Bullet) -> tuple[bool, bool, bool, bool, float, bool, int, str]:
    """A bullet's claim on an agent's attention, whatever the task. The newer wins a tie."""
    return (
        bullet.status is Status.ACTIVE,
        bullet.pinned,
        bullet.author is Author.USER or bullet.section == Section.INSTRUCTIONS,
        bullet.section == Section.COMMANDS,
        merit(bullet),
        bullet.project is not None,
        len(bullet.id),
        bullet.id,
    )
