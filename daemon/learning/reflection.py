"""Runs the built-in Reflector on the sessions that wait for it."""

import time
from collections.abc import Iterator, Sequence

from ...jobs.reflect import mentioned, reflect_on
from ...playbook.bullet import Bullet
from ...playbook.evidence import Reflection
from ...playbook.refusal import Refusal
from ...playbook.trace import Trace
from ...store import bullets, evidence, sessions
from ...store.database import Overtaken
from ...store.sessions import Stored
from ..isolating import culprits
from ..memory import Memory
from ..progress import report
from ..workers import batches

BATCH = 10_000
"""Events in one trip to a worker. Fewer than this in all are not worth starting one."""


def idle_at(memory: Memory, session: Stored) -> float:
    """When a session goes idle, unless more happens in it."""
    if session.ended > time.time() + 60:  # the clock has been set back, perhaps by years
        return 0.0
    return session.ended + memory.settings.idle_seconds


def reflect(memory: Memory, *, idle_only: bool) -> None:
    """Store the evidence and votes that new events give, from where each session left off."""
    store = memory.store
    with memory.job("reflect"):
        waiting = sessions.unreflected(store)
        due = [each for each in waiting if not idle_only or idle_at(memory, each) <= time.time()]
        small = sum(each.events - each.reflected for each in due) <= BATCH
        left = {each.id: each for each in due}

        def keep(found: Reflection, marks: dict[str, int]) -> None:
            with store.transaction():
                now = sessions.sessions(store, marks)
                if any(_filing(now[id]) != _filing(left[id]) for id in now):
                    raise Overtaken
                evidence.add_reflection(store, found)
                sessions.mark_reflected(store, marks)
            for id in marks:
                del left[id]
            report("Reflecting", len(due) - len(left), len(due))

        def attempt(some: Sequence[Stored]) -> None:
            trips = _trips(memory, [each for each in some if each.id in left])
            for found, marks in memory.workers.map(reflect_on, trips, small=small):
                keep(found, marks)

        culprits(memory, due, attempt)
        if left:
            raise Refusal(
                f"The built-in Reflector failed on {len(left)} of {len(due)} sessions, such as "
                f"{min(left)}. They stay in the queue. Please report this."
            )


def _filing(session: Stored) -> tuple[object, ...]:
    """What changes when the user has a session learned afresh, under another project."""
    return session.project, session.owner, session.reflected


def _trips(
    memory: Memory, due: Sequence[Stored]
) -> Iterator[tuple[list[Trace], dict[str, Bullet]]]:
    # In the order in which they were stored, or each batch would unpack all of the table's text.
    stored = sorted(due, key=lambda session: session.path)
    for batch in batches(stored, lambda session: session.events - session.reflected, BATCH):
        traces = sessions.traces(memory.store, [(each, each.reflected) for each in batch])
        yield traces, bullets.by_id(memory.store, mentioned(traces))
