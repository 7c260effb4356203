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
    latest = store.load(Spend, "FROM spend WHERE day >= ? ORDER BY day DESC LIMIT 1", _day(now))
    return latest[0] if latest else Spend(_day(now))


def days(store: Store) -> list[Spend]:
    """The latest days on which the model was called, oldest first."""
    return store.load(Spend, "FROM spend ORDER BY day")


def reserve(store: Store, now: float, tokens: int, budget: int) -> str | None:
    """Book a call if the budget allows it, and return the day that it was booked on."""
    with store.transaction():
        old = spent(store, now)
        if old.day > _day(now + 86400):  # a clock that ran far ahead must not stop the days
            store.rows("DELETE FROM spend WHERE day > ?", _day(now))
            store.append("spend", [old := replace(old, day=_day(now))], upsert=True)
        if old.tokens + tokens > budget:
            return None
        if not old.calls:
            earlier = f"SELECT day FROM spend ORDER BY day DESC OFFSET {KEPT_DAYS}"
            store.rows(f"DELETE FROM spend WHERE day IN ({earlier})")
        new = replace(old, tokens=old.tokens + tokens, calls=old.calls + 1)
        store.append("spend", [new], upsert=True)
    return old.day


def settle(store: Store, day: str, refund: int, dollars: float, failed: bool) -> None:
    """Give back the tokens that a call reserved and did not use."""
    store.rows(
        """UPDATE spend SET tokens = tokens - ?, failed_calls = failed_calls + ?,
            dollars = dollars + ? WHERE day = ?""",
        refund,
        int(failed),
        dollars,
        day,
    )


def pauses(store: Store) -> dict[str, Pause]:
    """The models that failed when they were last called."""
    rows = store.rows("SELECT model, failures, until, problem, quota FROM model_pauses")
    return {model: Pause(*rest) for model, *rest in rows}


def set_pauses(store: Store, paused: dict[str, Pause]) -> None:
    """Replace the pauses."""
    rows = [(model, p.failures, p.until, p.problem, p.quota) for model, p in paused.items()]
    with store.transaction():
        store.rows("DELETE FROM model_pauses")
        store.append("model_pauses", rows, "model failures until problem quota")


def _day(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()
