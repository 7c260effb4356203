"""How often a lesson's failure came before it was first given, and since."""

from bisect import bisect_right
from collections.abc import Sequence
from math import comb
from typing import Literal

from msgspec import Struct

from ...playbook.sighting import Delivery, Sighting, Span

Verdict = Literal["rarer", "commoner", "unclear", "too few"]

FEWEST = 5
"""Sessions on each side that a verdict needs."""
FOUNDING = 2
"""The sessions that made it a lesson. It was chosen for them, so they cannot show a fall."""
CHANCE = 0.05


class Rate(Struct, frozen=True):
    """In how many independent sessions something came, out of how many."""

    hit: int
    sessions: int


class Timeline:
    """A project's sessions. Forks and trials of one task count once, when the first began."""

    def __init__(self, spans: Sequence[Span]) -> None:
        """`spans` are oldest first."""
        self._spans = {span.id: span for span in spans}
        self._openers = {span.origin: span for span in reversed(spans)}
        self._starts = sorted(span.started for span in self._openers.values())

    def rates(
        self, sightings: Sequence[Sighting], deliveries: Sequence[Delivery]
    ) -> tuple[Rate, Rate] | None:
        """The rates before and since.

        Every session counts, given the bullet or not: one that is given on its own error would
        otherwise seem to fail every time.
        """
        spans, given = self._spans, {each.session: each.event for each in deliveries}
        told = (spans[id] for id in given if id in spans)
        first = min(told, key=lambda span: (span.started, span.id), default=None)
        if first is None:  # it has been moved to this project since
            return None
        early = any(each.session == first.id and each.first < given[first.id] for each in sightings)

        def is_since(origin: str) -> bool:
            opener = self._openers[origin]
            return not early if opener is first else opener.started > first.started

        hit = {spans[each.session].origin for each in sightings if each.session in spans}
        hit_since = sum(map(is_since, hit))
        before = bisect_right(self._starts, first.started) - is_since(first.origin)
        return Rate(len(hit) - hit_since, before), Rate(hit_since, len(self._starts) - before)


def broken(sightings: Sequence[Sighting], deliveries: Sequence[Delivery]) -> set[str]:
    """The sessions in which the failure came after the agent had been told."""
    given = {each.session: each.event for each in deliveries}
    return {each.session for each in deliveries if each.recurred} | {
        each.session for each in sightings if each.first > given.get(each.session, each.first)
    }


def verdict(before: Rate, since: Rate) -> Verdict:
    """Whether the rate has moved by more than chance would move it."""
    if min(before.sessions, since.sessions) < FEWEST:
        return "too few"
    founding = min(FOUNDING, before.hit)
    if _chance(Rate(before.hit - founding, before.sessions - founding), since) < CHANCE:
        return "rarer"
    return "commoner" if _chance(since, before) < CHANCE else "unclear"


def _chance(high: Rate, low: Rate) -> float:
    """Fisher's exact test, one-sided: how often equal rates would give `high` this many hits."""
    hits = high.hit + low.hit
    ways = (comb(high.sessions, hits - n) * comb(low.sessions, n) for n in range(low.hit + 1))
    return sum(ways) / comb(high.sessions + low.sessions, hits)
