"""The built-in Reflector: one session in, evidence out, with no language model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from ....playbook.bullet import Bullet
from ....playbook.evidence import Evidence
from ....playbook.trace import Kind, Trace
from .checks import checks
from .constraints import constraints, refusals
from .fixes import fixes
from .instructions import instructions
from .lint import lint
from .overflow import overflow
from .run import Run
from .setup import setup
from .votes import advised, contains

MAX_WORDINGS = 4
"""How many rows one session may give a lesson. They differ in wording; a session counts once."""


def reflect(trace: Trace, bullets: Mapping[str, Bullet] | None = None) -> tuple[Evidence, ...]:
    """What the events after `trace.done` teach. `bullets` are those that the trace mentions."""
    run = Run(trace)
    cures = [*fixes(run), *setup(run)]
    # An error with a known cure, and the command that cured it, need no bullets of their own.
    explained = {seq for row in cures if not row.held for seq in row.events}
    fixed = {row.events[-1] for row in cures if row.kind == "fix"}
    # One error is one thing to approve.
    waiting = {seq for row in cures if row.held for seq in row.events}
    rows = [
        *instructions(run),
        *cures,
        *checks(run, fixed),
        *(r for r in constraints(run, explained) if not (r.held and r.events[-1] in waiting)),
        *refusals(run),
        *lint(run),
        *overflow(run),
    ]
    rows = _first_sightings(_unprompted(rows, trace, bullets or {}))
    return tuple(row for row in rows if row.events[-1] > trace.done)


def _unprompted(
    rows: Iterable[Evidence], trace: Trace, bullets: Mapping[str, Bullet]
) -> Iterator[Evidence]:
    """Drop what the agent did because we told it to: a bullet is no evidence for itself.

    A sighting that began before the delivery stays, since the agent met that error on its own.
    """
    told: dict[str, int] = {}
    for event in trace.events:
        for name in event.text.split() if event.kind is Kind.DELIVERY else ():
            for command in advised(bullets[name]) if name in bullets else ():
                told.setdefault(command, event.seq)
    for row in rows:
        done = " && ".join(row.commands)
        if not any(
            seq < row.events[0] and contains(done, told_to) for told_to, seq in told.items()
        ):
            yield row


def _first_sightings(rows: Iterable[Evidence]) -> Iterator[Evidence]:
    seen: set[tuple[str, object]] = set()
    count: Counter[str] = Counter()
    for row in rows:
        same = {(row.lesson, (row.content, row.standing)), (row.lesson, row.events)}
        if seen.isdisjoint(same) and count[row.lesson] < MAX_WORDINGS:
            seen |= same
            count[row.lesson] += 1
            yield row
