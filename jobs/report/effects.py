"""How often a lesson's failure came before it was first given, and since."""

from collections import defaultdict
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


def rates(
    spans: Sequence[Span], sightings: Sequence[Sighting], deliveries: Sequence[Delivery]
) -> tuple[Rate, Rate] | None:
    """The rates before and since, from a project's sessions, oldest first.

    Every session counts, given the bullet or not: one that is given on its own error would
    otherwise seem to fail every time.
    """
    given = {each.session: each.event for each in deliveries}
    first = next((span for span in spans if span.id in given), None)
    if first is None:  # it has been moved to this project since
        return None
    hit = {each.session for each in sightings}
    early = any(each.session == first.id and each.first < given[first.id] for each in sightings)
    # Forks and trials of one task count once, on the side where the first of them began.
    since: dict[str, bool] = {}
    origins = defaultdict[str, bool](bool)
    for span in spans:
        since.setdefault(span.origin, not early if span is first else span.started > first.started)
        origins[span.origin] |= span.id in hit
    before, after = ([origins[o] for o in origins if since[o] is side] for side in (False, True))
    return Rate(sum(before), len(before)), Rate(sum(after), len(after))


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
