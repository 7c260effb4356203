"""The model's part of `status`."""

import time

from msgspec import Struct

from ...playbook.evidence import PROPOSED
from ...store import model_queue, spend
from ...store.health import Health
from ...store.spend import Spend
from .. import model
from ..reflect import backlog
from ..runtime import Runtime


class ModelStatus(Struct, frozen=True):
    """What the model has cost today, and what waits for it."""

    name: str
    today: Spend
    daily_tokens: int
    waiting_sessions: int
    waiting_lessons: int
    history_sessions: int
    """Those that wait for a yes."""
    local_only_sessions: int
    set_aside: int
    problems: list[str]
    terms: str


def model_status(runtime: Runtime) -> ModelStatus | None:
    """How the model is doing, if one is named."""
    store, settings, now = runtime.store, runtime.settings, time.time()
    if not (name := model.name(settings, "reflector")):
        return None
    waiting = backlog.waiting(runtime)
    lessons = {row.lesson for row in model_queue.rows_of_kind(store, PROPOSED)}
    queued = [*lessons, *(session.id for session in (*waiting.ready, *waiting.set_aside))]
    retries = model_queue.retries(store, queued).values()
    set_aside = sum(retry.strikes >= backlog.STRIKES for retry in retries)

    problems = [
        model.paused(pause)
        for pause in spend.pauses(store).values()
        if model.holds(pause.until, now)
    ]
    if queued and not problems:
        last = runtime.health().get("consult", Health())
        problems = sorted({each.problem for each in (last, *retries) if each.problem})
    if waiting.history:
        problems.append(
            f"Sessions from before the model was named ({len(waiting.history):,}) wait for your "
            "yes. `sleeptime learn --dry-run` shows what would be sent, and `--yes` sends it."
        )
    if set_aside:
        problems.append(
            f"Sessions or lessons that the model failed on {backlog.STRIKES} times ({set_aside:,}) "
            "are set aside. `sleeptime learn --retry` tries them again."
        )
    return ModelStatus(
        name,
        spend.spent(store, now),
        settings.daily_tokens,
        len(waiting.ready),
        len(lessons),
        len(waiting.history),
        len(waiting.private),
        set_aside,
        problems,
        model.terms(settings),
    )
