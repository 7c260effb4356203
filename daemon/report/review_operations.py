"""The queue of `review`."""

from msgspec import Struct

from ...jobs.curate.status import FROM_OUTSIDE
from ...playbook.bullet import Bullet, Status
from ...store import browsing, report
from ..operation import operation
from ..runtime import Runtime


class Decision(Struct, frozen=True):
    """A bullet to approve or retire, or two that conflict or are a doubtful pair."""

    bullets: tuple[Bullet, ...]
    doubtful: bool = False
    """The two may say the same, or the opposite. Agents get both."""


@operation("admin")
def review(runtime: Runtime, project: str = "", candidates: bool = False) -> list[Decision]:
    """What only the owner can decide, with the most sessions behind it first, and doubts last.

    `candidates` adds those that a second session would make active anyway.
    """
    store, name = runtime.store, runtime.project(project) if project else None
    _, pairs = browsing.disputed(store, 0, 10**9)
    queue = [
        Decision((a, b), b.id not in a.conflicts and a.id not in b.conflicts) for a, b in pairs
    ]
    queue += [
        Decision((bullet,))
        for bullet in report.undecided(store, None if candidates else FROM_OUTSIDE)
        if candidates or bullet.status is Status.HELD or bullet.support > 1
    ]
    return sorted(
        (e for e in queue if not name or all(b.project in (name, None) for b in e.bullets)),
        key=lambda each: (each.doubtful, -sum(bullet.support for bullet in each.bullets)),
    )
