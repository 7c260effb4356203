"""Which failed calls the model is shown: one case for each cause that the built-in Reflector found.

The choice rests on the evidence alone, and a later session changes it only when a failure first
recurs or is first cured. Each session is sent once, so nothing has to record what the model saw.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from ....playbook.bullet import Bullet, Status
from ....playbook.evidence import Attempt, Evidence, Failure
from ....playbook.trace import Session, origin

QUOTED = 2
"""Other cases that are quoted under the one shown."""


class Case(Struct, frozen=True):
    """A failed call that stands for all those with its cause."""

    row: Evidence
    others: tuple[Evidence, ...] = ()
    """One from each other independent session."""
    quoted: tuple[Evidence, ...] = ()

    @property
    def error(self) -> str:
        """The line that tells the cause."""
        return self.row.detail.error if isinstance(self.row.detail, Failure) else ""

    def notes(self, shown: str) -> list[str]:
        """What to add to an excerpt: the cause if it was cut, the count, and the other cases."""
        cause = [] if self.error in shown else [f"Cause: {self.error}"]
        if not self.others:
            return cause
        times = [row.at for row in (self.row, *self.others)]
        count = f"Seen in {len(times)} sessions, {date(min(times))} to {date(max(times))}."
        return [*cause, count, *(f"{date(row.at)}: {row.quote}" for row in self.quoted)]


def date(moment: float) -> str:
    """A moment's day, in UTC."""
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


def cases(
    rows: Iterable[Evidence], sessions: Mapping[str, Session], playbook: Iterable[Bullet]
) -> dict[str, list[Case]]:
    """The cases to show, by session, the commonest first. Only rows of `sessions` are used."""
    cures = (b for b in playbook if b.commands and b.status is Status.ACTIVE)
    cured = {key for bullet in cures for key in bullet.lessons}
    groups = defaultdict[str, list[Evidence]](list)
    for row in sorted(rows, key=lambda row: (row.at, row.session, row.events, row.lesson)):
        if row.kind in ("failure", "refusal", "lint") and row.session in sessions:
            groups[row.lesson].append(row)
    found = defaultdict[str, list[Case]](list)
    for key, group in groups.items():
        if key not in cured and (case := _case(group, sessions)):
            found[case.row.session].append(case)
    return {id: sorted(own, key=lambda case: -len(case.others)) for id, own in found.items()}


def _case(group: Sequence[Evidence], sessions: Mapping[str, Session]) -> Case | None:
    by_origin = defaultdict[str, list[Evidence]](list)
    for row in group:
        by_origin[origin(row.session, sessions)].append(row)
    first, *later = (max(own, key=_retried) for own in by_origin.values())
    if not later:
        # Seen once, it is no news if it is a side effect, or a bug that an edit fixed.
        minor = first.kind == "lint" or (isinstance(first.detail, Failure) and first.detail.rank)
        return None if minor or any(a.edited for a in _attempts(first)) else Case(first)
    shown = max(later, key=_retried)
    others = [row for row in (first, *later) if row is not shown]
    # The checks on provenance read only the sessions in a batch, so no outside text is quoted.
    local = [r for r in reversed(others) if not (r.outside or any(a.copied for a in _attempts(r)))]
    quoted = sorted(local, key=_retried, reverse=True)[:QUOTED]
    return Case(shown, tuple(others), tuple(quoted))


def _attempts(row: Evidence) -> tuple[Attempt, ...]:
    return row.detail.attempts if isinstance(row.detail, Failure) else ()


def _retried(row: Evidence) -> bool:
    """Whether a later call got past the error."""
    return any(attempt.retry for attempt in _attempts(row))
