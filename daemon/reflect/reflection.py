"""Runs the built-in Reflector on the sessions that wait for it."""

import time
from collections.abc import Iterator, Sequence
from itertools import repeat

from ...jobs.reflect.former_names import reflect_under_every_name
from ...jobs.reflect.traces import mentioned
from ...playbook.bullet import Bullet
from ...playbook.delta import Delta
from ...playbook.errors import UserError
from ...playbook.evidence import Reflection
from ...playbook.trace import Trace
from ...store import bullets, evidence, moves, sessions
from ...store.database import StaleWrite
from ...store.sessions import StoredSession
from ..curate import curation
from ..errors import explain
from ..isolate import isolate_failures
from ..progress import report
from ..runtime import Runtime
from ..wakeups import Wakeup
from ..workers import batches
from .former_keys import rekeyed

BATCH = 10_000
"""Events in one trip to a worker. Fewer than this in all are not worth starting one."""


def idle_at(runtime: Runtime, session: StoredSession) -> float:
    """When a session goes idle, unless more happens in it."""
    if session.ended > time.time() + 60:  # the clock has been set back, perhaps by years
        return 0.0
    return session.ended + runtime.settings.idle_seconds


def next_idle(runtime: Runtime) -> float | None:
    """Announce that sessions are idle, if any are, and return when the next one will be."""
    now = time.time()
    times = [idle_at(runtime, session) for session in sessions.unreflected(runtime.store)]
    if min(times, default=now) <= now:  # with no new events, an outcome may still have arrived
        runtime.announce(Wakeup.SESSION_IDLE)
    return min((moment for moment in times if moment > now), default=None)


def reflect_and_curate(runtime: Runtime, *, idle_only: bool = True) -> list[Delta]:
    """Turn the events that wait into published bullets."""
    try:
        reflect(runtime, idle_only=idle_only)
    finally:
        try:
            deltas = curation.curate(runtime)
        finally:
            runtime.announce(Wakeup.REFLECTED)
    return deltas


def reflect(runtime: Runtime, *, idle_only: bool) -> None:
    """Store the evidence and votes that new events give, from where each session left off."""
    store = runtime.store
    with runtime.job("reflect"):
        waiting = sessions.unreflected(store)
        due = [each for each in waiting if not idle_only or idle_at(runtime, each) <= time.time()]
        small = sum(each.events - each.reflected for each in due) <= runtime.batch(BATCH)
        left = {each.id: each for each in due}

        def keep(found: Reflection, marks: dict[str, int], keys: dict[str, set[str]]) -> None:
            with store.transaction():
                now = sessions.sessions(store, marks)
                if any(_filing(now[id]) != _filing(left[id]) for id in now):
                    raise StaleWrite
                evidence.replace_format_1(store, [id for id in now if not now[id].reflected])
                evidence.add_reflection(store, rekeyed(store, found, keys))
                sessions.mark_reflected(store, marks)
            for id in marks:
                del left[id]
            report("Reflecting", len(due) - len(left), len(due))

        def attempt(some: Sequence[StoredSession]) -> None:
            work = _batches(runtime, [each for each in some if each.id in left])
            named = zip(work, repeat(moves.former_names(store)))
            for result in runtime.workers.map(reflect_under_every_name, named, small=small):
                keep(*result)

        if failed := isolate_failures(runtime, due, attempt):
            raise UserError(
                f"The built-in Reflector failed on {len(failed)} of {len(due)} sessions, such as "
                f"{failed[0][0].id}. They stay in the queue. {explain(failed[0][1])}"
            )


def _filing(session: StoredSession) -> tuple[object, ...]:
    """What changes when the user has a session learned afresh, under another project."""
    return session.project, session.owner, session.reflected


def _batches(
    runtime: Runtime, due: Sequence[StoredSession]
) -> Iterator[tuple[list[Trace], dict[str, Bullet]]]:
    # In the order in which they were stored, or each batch would unpack all of the table's text.
    stored = sorted(due, key=lambda session: session.path)
    size = runtime.batch(BATCH)
    for batch in batches(stored, lambda session: session.events - session.reflected, size):
        traces = sessions.traces(runtime.store, [(each, each.reflected) for each in batch])
        yield traces, bullets.by_id(runtime.store, mentioned(traces))
