"""Runs the built-in Reflector on the sessions that wait for it."""

import time
from collections.abc import Iterator, Sequence

from ..jobs.reflect import mentioned, reflect_on
from ..playbook.bullet import Bullet
from ..playbook.refusal import Refusal
from ..playbook.trace import Trace
from ..store import bullets, evidence, sessions
from ..store.sessions import Stored
from .memory import Memory
from .progress import report

BATCH = 10_000
"""Events in one trip to a worker. Fewer than this in all are not worth starting one."""


def idle_at(memory: Memory, session: Stored) -> float:
    """When a session goes idle, unless more happens in it."""
    return session.ended + memory.settings.idle_seconds


def reflect(memory: Memory, *, idle_only: bool) -> None:
    """Store the evidence and votes that new events give, from where each session left off."""
    store = memory.store
    with memory.job("reflect"):
        waiting = sessions.unreflected(store)
        due = [each for each in waiting if not idle_only or idle_at(memory, each) <= time.time()]
        small = sum(each.events - each.reflected for each in due) <= BATCH
        left = {each.id for each in due}
        for reflection, marks in memory.workers.map(reflect_on, _batches(memory, due), small=small):
            with store.transaction():
                evidence.add_reflection(store, reflection)
                sessions.mark_reflected(store, marks)
            left -= marks.keys()
            report("Reflecting", len(due) - len(left), len(due))
        if left:
            raise Refusal(
                f"The built-in Reflector failed on {len(left)} of {len(due)} sessions, such as "
                f"{min(left)}. They stay in the queue. Please report this."
            )


def _batches(
    memory: Memory, due: Sequence[Stored]
) -> Iterator[tuple[list[Trace], dict[str, Bullet]]]:
    batch: list[tuple[Stored, int]] = []
    size = 0
    for session in due:
        batch.append((session, session.reflected))
        size += session.events - session.reflected
        if size >= BATCH or session is due[-1]:
            traces = sessions.traces(memory.store, batch)
            yield traces, bullets.by_id(memory.store, mentioned(traces))
            batch, size = [], 0
