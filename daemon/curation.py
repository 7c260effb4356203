"""Runs the Curator on the store."""

from collections.abc import Iterable

from ..jobs import curate as curator
from ..playbook.delta import Delta
from ..playbook.evidence import PROPOSED
from ..store import bullets, evidence, journal, sessions
from ..store.database import Store
from .memory import Memory


def curate(memory: Memory, lessons: Iterable[str] = ()) -> list[Delta]:
    """Derive the bullets of these lessons, and of all that wait, and publish the result."""
    with memory.job("curate"):
        with memory.store.transaction():
            deltas = rederive(memory.store, {*lessons, *evidence.take_uncurated(memory.store)})
        memory.publish()
    return deltas


def rederive(store: Store, lessons: set[str]) -> list[Delta]:
    """Bring some lessons' bullets into line with their evidence. Call it in a transaction."""
    if not lessons:
        return []
    family = bullets.families(store, lessons)
    rows = evidence.evidence(store, lessons | {bullet.lesson for bullet in family})
    rows = [row for row in rows if row.kind != PROPOSED]
    known = sessions.sessions(store, {row.session for row in rows})
    done = journal.apply(store, curator.curate(lessons, family, rows, known), "curator").deltas

    claims = {row.supersedes: row.lesson for row in rows if row.supersedes and not row.held}
    if not claims:
        return list(done)
    heirs = {bullet.lesson: bullet for bullet in bullets.families(store, claims.values())}
    retiring = [
        delta
        for old in bullets.by_id(store, claims).values()
        if (heir := heirs.get(claims[old.id])) and (delta := curator.supersede(old, heir))
    ]
    return [*done, *journal.apply(store, retiring, "curator").deltas]
