"""The model's daily tally and its pauses. Both outlive a restart."""

from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from .database import Store

KEPT_DAYS = 365


class Spend(Struct, frozen=True):
    """One day's calls, in UTC. A call in flight counts as the most that it could use."""

    day: str = ""
    tokens: int = 0
    calls: int = 0
    failed_calls: int = 0
    dollars: float = 0.0


class Pause(Struct, frozen=True):
    """Why a model is left alone, and until when."""

    failures: int = 0
    """The rounds in a row that it has failed."""
    until: float = 0.0
    problem: str = ""
    quota: bool = False


def spent(store: Store, now: float) -> Spend:
    """Today's tally. A clock that is set back opens no new day."""
    today, tally = _day(now), _tally(store)
    return tally if tally.day >= today else Spend(today)


def days(store: Store) -> list[Spend]:
    """The latest days on which the model was called, oldest first."""
    return [day for day in (*store.note("past spend", list[Spend], []), _tally(store)) if day.day]


def reserve(store: Store, now: float, tokens: int, budget: int) -> str | None:
    """Book a call if the budget allows it, and return the day that it was booked on."""
    with store.transaction():
        old = spent(store, now)
        if old.day > _day(now + 86400):  # a clock that ran far ahead must not stop the days
            store.set_note("spend", old := replace(old, day=_day(now)))
        if old.tokens + tokens > budget:
            return None
        if not old.calls:  # the day's first call, which replaces the last day's tally
            store.set_note("past spend", days(store)[-KEPT_DAYS:])
        new = Spend(old.day, old.tokens + tokens, old.calls + 1, old.failed_calls, old.dollars)
        store.set_note("spend", new)
    return old.day


def settle(store: Store, day: str, refund: int, dollars: float, failed: bool) -> None:
    """Give back the tokens that a call reserved and did not use."""
    with store.transaction():
        old = _tally(store)
        if old.day == day:
            failures = old.failed_calls + failed
            new = Spend(day, old.tokens - refund, old.calls, failures, old.dollars + dollars)
            store.set_note("spend", new)


def pauses(store: Store) -> dict[str, Pause]:
    """The models that failed when they were last called."""
    return store.note("pauses", dict[str, Pause], {})


def set_pauses(store: Store, paused: dict[str, Pause]) -> None:
    """Replace the pauses."""
    store.set_note("pauses", paused)


def _day(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def _tally(store: Store) -> Spend:
    return store.note("spend", Spend, Spend())
