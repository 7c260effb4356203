"""Which bullets an agent gets: at the start, for a prompt, and after a failure."""

import heapq
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from copy import copy
from functools import cached_property
from math import log1p, tanh
from typing import TYPE_CHECKING, Self

from .bullet import Author, Bullet, Section, Status, shared_id
from .instructions import Instructions
from .render import END, HEADER, MAX_CHARACTERS, heading, line, tokens, utf16_length
from .scope import is_raised, overlap, topic
from .signature import signature_hash, signatures

if TYPE_CHECKING:  # They import numpy, which only a search needs.
    from .embeddings import Lexicon
    from .search import Part, Search

NONE: Set[str] = frozenset()
UNSAID = Instructions()
EVIDENCE_SWAY = 0.15
"""The most that evidence moves a match, up or down."""
MAX_MISFITS = 50
"""Packing stops after this many bullets that did not fit, rather than try a whole playbook."""


class _Layer:
    """Some bullets, arranged for each kind of question."""

    def __init__(self, bullets: Iterable[Bullet], vectors: Mapping[str, bytes] | None) -> None:
        wanted = (Status.ACTIVE, Status.CANDIDATE)
        self.bullets = [bullet for bullet in bullets if bullet.status in wanted]
        self.disputed = [bullet for bullet in self.bullets if bullet.conflicts]
        self.raised = [bullet for bullet in self.bullets if is_raised(bullet)]
        self.rows = {bullet.id: row for row, bullet in enumerate(self.bullets)}
        self.by_trigger: defaultdict[str, list[Bullet]] = defaultdict(list)
        for bullet in self.bullets:
            for trigger in bullet.triggers:
                self.by_trigger[trigger].append(bullet)
        self._vectors = vectors or {}
        self._part: Part | None = None
        self._building = threading.Lock()

    @cached_property
    def ranked(self) -> list[Bullet]:
        active = (bullet for bullet in self.bullets if bullet.status is Status.ACTIVE)
        return sorted(active, key=_rank, reverse=True)

    @cached_property
    def by_topic(self) -> dict[str, list[Bullet]]:
        found = defaultdict[str, list[Bullet]](list)
        for bullet in self.bullets:
            if bullet.project is not None:
                found[topic(bullet)].append(bullet)
        return dict(found)

    def searchable(self) -> "Part":
        from .search import Part

        with self._building:
            if self._part is None:
                self._part, self._vectors = Part(self.bullets, self._vectors), {}
            return self._part


class Index:
    """One project's bullets and the global ones. Immutable, so threads can share it.

    Answers come best first, and render within `budget` tokens. `skip` names the bullets that the
    agent has already. `cap` also keeps the text within what a hook may say. What the
    agent's instruction files have `said` is left out, except as the answer to an error.
    """

    def __init__(
        self,
        bullets: Iterable[Bullet],
        vectors: Mapping[str, bytes] | None = None,
        lexicon: "Callable[[], Lexicon | None]" = lambda: None,
    ) -> None:
        """A bullet is found by meaning too when there is a lexicon, and a vector under its id."""
        self._base = _Layer(bullets, vectors)
        self._lexicon = lexicon
        self._folder, self._remote = "", False
        self._shared: dict[str, Bullet] = {}
        self._amend([], {}, NONE)

    def amended(
        self, bullets: Iterable[Bullet], vectors: Mapping[str, bytes], without: Set[str] = NONE
    ) -> Self:
        """The index as first built, with some bullets added or replaced and others left out.

        It costs only as much as those bullets. Earlier amendments do not carry over.
        """
        bullets, other = list(bullets), copy(self)
        other._amend(bullets, vectors, {*without, *(bullet.id for bullet in bullets)})
        return other

    def with_shared(self, shared: tuple[Bullet, ...]) -> "Index":
        """The index with a team's bullets too.

        Each takes the place of a bullet that has its wording, or had it when it was shared.
        """
        if not shared:
            return self
        if (last := self._last_shared) and last[0] == shared:
            return last[1]
        other = copy(self)
        other._shared = {id: b for b in shared for id in (b.id, shared_id(b.advice))}
        other._amend([*self._recent.bullets, *shared], self._recent_vectors, self._stale)
        self._last_shared = shared, other
        return other

    def seen_from(self, folder: str, *, remote: bool = False) -> Self:
        """The index for an agent in one folder of the repository, or on another host.

        Bullets about other folders, or about this machine, then come only in answer to an error.
        """
        if not (folder or remote):
            return self
        other = copy(self)
        other._folder, other._remote = folder, remote
        return other

    def prepare(self) -> None:
        """Build now what the first questions would otherwise wait for."""
        _ = self._base.ranked, self._searching()

    def essentials(
        self, budget: int, skip: Set[str] = NONE, *, cap: bool = False, said: Instructions = UNSAID
    ) -> list[Bullet]:
        """What to know before any task."""
        layers = (self._current(self._base.ranked), self._recent.ranked)
        ranked = heapq.merge(*layers, key=_rank, reverse=True)
        return self._pack(filter(self._applies, ranked), budget, skip, cap, said.cover)

    def relevant(
        self,
        query: str,
        budget: int,
        skip: Set[str] = NONE,
        *,
        cap: bool = False,
        said: Instructions = UNSAID,
    ) -> list[Bullet]:
        """What bears on a prompt, which may be nothing. Fixes for errors that it quotes lead."""
        near = [
            (strength * (1 + EVIDENCE_SWAY * tanh(_merit(bullet) / 3)), bullet)
            for row, strength in self._searching().relevant(query).items()
            for bullet in [self._at(row)]
        ]
        near.sort(key=lambda match: match[0], reverse=True)
        fixes = {bullet.id: bullet for bullet in self._answering(query)}
        found = fixes | {bullet.id: bullet for _, bullet in near if self._applies(bullet)}
        return self._pack(
            found.values(), budget, skip, cap, lambda b: b.id not in fixes and said.cover(b)
        )

    def fixes(
        self, output: str, budget: int, skip: Set[str] = NONE, *, cap: bool = False
    ) -> list[Bullet]:
        """What answers the errors in a call's output."""
        # A built-in bullet with no cure would only read the error back.
        cures = (b for b in self._answering(output) if b.commands or b.author is not Author.BUILTIN)
        return self._pack(cures, budget, skip, cap)

    def similar(self, text: str, n: int) -> list[Bullet]:
        """Up to `n` bullets that share the most words with a text, candidates included."""
        return [self._at(row) for row in self._searching().nearest(text, n)]

    def overrules(self, id: str) -> bool:
        """Whether agents get the other side of a bullet's conflict."""
        return id in self._overruled

    def _amend(self, bullets: list[Bullet], vectors: Mapping[str, bytes], stale: Set[str]) -> None:
        recent = _Layer(bullets, vectors)
        self._recent, self._recent_vectors, self._stale = recent, vectors, stale
        self._last_shared: tuple[tuple[Bullet, ...], Index] | None = None
        self._search: Search | None = None
        self._rivals: defaultdict[str, set[str]] = defaultdict(set)
        for bullet in (*self._current(self._base.disputed), *recent.disputed):
            for other in bullet.conflicts:
                if other != bullet.id:
                    self._rivals[bullet.id].add(other)
                    self._rivals[other].add(bullet.id)
        # No query has a say in a conflict, so every answer takes the same side.
        self._overruled: set[str] = set()
        for bullet in sorted(self._named(self._rivals.keys()), key=_rank, reverse=True):
            if bullet.id not in self._overruled:
                self._overruled |= self._rivals[bullet.id]
        for shared in (*self._current(self._base.raised), *recent.raised):
            self._keep_one(shared)

    def _keep_one(self, shared: Bullet) -> None:
        """Give a raised bullet or the project's own on that lesson, which wins if it is active."""
        base, recent = (each.by_topic.get(topic(shared), ()) for each in (self._base, self._recent))
        for own in (*self._current(base), *recent):
            self._overruled.add(shared.id if own.status is Status.ACTIVE else own.id)
            # An agent that was given one of them does not need the other.
            self._rivals[own.id].add(shared.id)
            self._rivals[shared.id].add(own.id)

    def _applies(self, bullet: Bullet) -> bool:
        if self._remote and is_raised(bullet):
            return bullet.section == Section.INSTRUCTIONS
        return overlap(bullet.folder, self._folder)

    def _current(self, bullets: Iterable[Bullet]) -> Iterable[Bullet]:
        """Those of the base's bullets that were not amended."""
        return (bullet for bullet in bullets if bullet.id not in self._stale)

    def _named(self, ids: Set[str]) -> list[Bullet]:
        base, recent = (
            [layer.bullets[layer.rows[id]] for id in ids if id in layer.rows]
            for layer in (self._base, self._recent)
        )
        return [*self._current(base), *recent]

    def _at(self, row: int) -> Bullet:
        base = self._base.bullets
        return base[row] if row < len(base) else self._recent.bullets[row - len(base)]

    def _searching(self) -> "Search":
        if self._search is None:
            from .search import Search

            layers = [self._base, self._recent] if self._recent.bullets else [self._base]
            stale = [self._base.rows[id] for id in self._stale if id in self._base.rows]
            self._search = Search([layer.searchable() for layer in layers], stale, self._lexicon())
        return self._search

    def _answering(self, output: str) -> list[Bullet]:
        base, recent = self._base.by_trigger, self._recent.by_trigger
        found = {
            bullet.id: bullet
            for error in (signatures(output) if base or recent else ())
            for key in (error, signature_hash(error))
            for bullet in (*self._current(base.get(key, ())), *recent.get(key, ()))
        }
        return sorted(found.values(), key=_rank, reverse=True)

    def _pack(
        self,
        ranked: Iterable[Bullet],
        budget: int,
        skip: Set[str],
        cap: bool,
        known: Callable[[Bullet], bool] = lambda _: False,
    ) -> list[Bullet]:
        """Take bullets in order while they fit. One that is too long does not stop the rest."""
        frame = f"{HEADER}\n{END}"
        spent, length, misfits = tokens(frame), len(frame), 0
        chosen: list[Bullet] = []
        sections: set[str] = set()
        for own in ranked:
            bullet = self._shared.get(shared_id(own.advice), own) if self._shared else own
            if self._shared and any(each is bullet for each in chosen):
                continue
            if bullet.id in skip or bullet.id in self._overruled:
                continue
            # New evidence can turn a conflict after the agent was given the other side.
            if not skip.isdisjoint(self._rivals.get(bullet.id, ())):
                continue
            text = f"{line(bullet)}\n"
            if bullet.section not in sections:
                text += f"{heading(bullet.section)}\n"
            cost, size = tokens(text), utf16_length(text)
            if spent + cost <= budget and not (cap and length + size >= MAX_CHARACTERS):
                if known(bullet):
                    continue
                chosen.append(bullet)
                sections.add(bullet.section)
                spent, length = spent + cost, length + size
            elif (misfits := misfits + 1) == MAX_MISFITS:
                break
        return chosen


def _merit(bullet: Bullet) -> float:
    """What the evidence says: 0 for none, and below 0 when the bullet did more harm than good."""
    return log1p(bullet.support + bullet.helpful) - log1p(2 * bullet.harmful)


def _rank(bullet: Bullet) -> tuple[bool, bool, bool, bool, float, bool, int, str]:
    """A bullet's claim on an agent's attention, whatever the task. The newer wins a tie."""
    return (
        bullet.status is Status.ACTIVE,
        bullet.pinned,
        bullet.author is Author.USER or bullet.section == Section.INSTRUCTIONS,
        bullet.section == Section.COMMANDS,
        _merit(bullet),
        bullet.project is not None,
        len(bullet.id),
        bullet.id,
    )
