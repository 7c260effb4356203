"""Budgeted calls to the language model. Every job that needs one goes through `ask`."""

import time
from collections.abc import Callable, Sequence
from typing import Literal, get_args

from msgspec.structs import replace

from ..client.backoff import backoff
from ..jobs.model.agents import headless
from ..jobs.model.completion import Endpoint, Prompt, Reply, complete
from ..jobs.model.faults import Fault
from ..playbook.errors import UserError
from ..playbook.redact import redact
from ..playbook.render import tokens
from ..store import spend
from ..store.spend import Pause
from .runtime import Runtime
from .settings import Settings

Role = Literal["reflector", "curator", "generator"]

PARALLEL = 4
FIRST_PAUSE, FIRST_QUOTA_PAUSE, LONGEST_PAUSE = 60, 900, 4 * 3600
"""Seconds. A pause doubles with each failure in a row."""


def name(settings: Settings, role: Role) -> str:
    """The model that plays a role, or "" when the user has named none."""
    return getattr(settings, f"{role}_model") or settings.model


def names(settings: Settings) -> list[str]:
    """Every model that plays a role."""
    return sorted({name(settings, role) for role in get_args(Role)} - {""})


def terms(settings: Settings) -> str:
    """What the user agrees to, if a role is played by their own agent."""
    return " ".join(filter(None, map(headless.terms, names(settings))))


def endpoint(settings: Settings, role: Role) -> Endpoint:
    """A role's model. Its replies are kept short enough for a small budget to allow a call."""
    longest = max(min(settings.reply_tokens, settings.daily_tokens // 4), 1)
    return Endpoint(name(settings, role), settings.api_base, longest, settings.model_timeout)


def ask(
    runtime: Runtime,
    role: Role,
    prompts: Sequence[Prompt],
    readable: Callable[[str], bool] = lambda text: bool(text.strip()),
) -> list[Reply]:
    """One reply for each prompt, as far as the budget and the model allow.

    A failure is a reply with a `fault`, never an exception. Prompts must hold redacted text only.
    The store stays free meanwhile, so do not call this inside a transaction.
    """
    target = endpoint(runtime.settings, role)
    if not target.model:
        raise UserError("This needs a language model. Set SLEEPTIME_MODEL to name one.")
    replies: list[Reply] = []
    while left := prompts[len(replies) :]:
        pause = spend.pauses(runtime.store).get(target.model, Pause())
        if holds(pause.until, time.time()):
            return replies + [Reply(fault=Fault.UNSENT, problem=paused(pause))] * len(left)
        # A model that has been failing gets one call, until it has answered.
        # An agent always does: each call is a large program, and they share one sign-in.
        alone = pause.failures or headless.agent_of(target.model)
        booked = _reserve(runtime, target, left[: 1 if alone else PARALLEL])
        if not booked:
            problem = _unaffordable(runtime, left[0].ceiling + target.reply_tokens)
            return replies + [Reply(fault=Fault.UNSENT, problem=problem)] * len(left)
        sent = list(left[: len(booked)])
        came = [_judged(reply, target, readable) for reply in _send(runtime, target, sent)]
        with runtime.store.transaction():
            for prompt, reply, day in zip(sent, came, booked, strict=True):
                refund = prompt.ceiling + target.reply_tokens - _charge(prompt, reply, target)
                spend.settle(runtime.store, day, refund, reply.dollars, bool(reply.fault))
            _pace(runtime, target.model, pause, came)
        replies += [replace(reply, text=redact(reply.text)) for reply in came]
    return replies


def resume(runtime: Runtime, *, quota: bool = False) -> None:
    """End the pauses because a person asks for work now. One for quota ends only if they insist."""
    with runtime.store.transaction():
        if old := spend.pauses(runtime.store):
            ended = {m: replace(p, until=0.0) for m, p in old.items() if quota or not p.quota}
            spend.set_pauses(runtime.store, old | ended)


def holds(until: float, now: float) -> bool:
    """Whether a pause is in force. An impossibly long one is from a clock since set back."""
    return now < until <= time.time() + LONGEST_PAUSE


def paused(pause: Pause) -> str:
    """A pause in words."""
    until = time.strftime("%H:%M", time.localtime(pause.until))
    return f"{pause.problem} Calls are paused until {until}."


def _send(runtime: Runtime, target: Endpoint, prompts: list[Prompt]) -> list[Reply]:
    patience = 2 * target.timeout + 300
    if not headless.agent_of(target.model):
        return runtime.workers.run(complete, target, prompts, timeout=patience)
    with runtime.lock("agent"):
        return runtime.workers.run(headless.complete, target, prompts, timeout=patience)


def _reserve(runtime: Runtime, target: Endpoint, prompts: Sequence[Prompt]) -> list[str]:
    """Book the most that each call could use, on disk, before it is made."""
    days: list[str] = []
    for prompt in prompts:
        most = prompt.ceiling + target.reply_tokens
        day = spend.reserve(runtime.store, time.time(), most, runtime.settings.daily_tokens)
        if day is None:
            break
        days.append(day)
    return days


def _unaffordable(runtime: Runtime, needed: int) -> str:
    budget = runtime.settings.daily_tokens
    if needed > budget:
        return (
            f"One call must reserve {needed:,} tokens, and the daily budget is {budget:,}. "
            "Raise `daily_tokens`."
        )
    used = spend.spent(runtime.store, time.time()).tokens
    return (
        f"The daily budget is used up: {used:,} of {budget:,} tokens are spent, and the next call "
        f"must reserve {needed:,}. Work goes on after midnight UTC, or raise `daily_tokens`."
    )


def _judged(reply: Reply, target: Endpoint, readable: Callable[[str], bool]) -> Reply:
    if not reply.fault and not readable(reply.text):
        reply = replace(reply, fault=Fault.NONSENSE, problem="did not reply in the form asked for")
    problem = f"The model {target.model} {reply.problem}." if reply.fault else ""
    return replace(reply, problem=problem)


def _charge(prompt: Prompt, reply: Reply, target: Endpoint) -> int:
    """What a call used. One that failed may be billed too, unless it never arrived."""
    if reply.tokens or reply.fault is Fault.UNREACHABLE:
        return reply.tokens
    written = target.reply_tokens if reply.fault is Fault.TIMEOUT else tokens(reply.text)
    return min(prompt.tokens, prompt.ceiling) + min(written, target.reply_tokens)


def _pace(runtime: Runtime, model: str, last: Pause, replies: Sequence[Reply]) -> None:
    """Back off after a quota error, or a round in which every call failed."""
    others = {each: pause for each, pause in spend.pauses(runtime.store).items() if each != model}
    quota = [reply for reply in replies if reply.fault is Fault.QUOTA]
    if quota or all(reply.fault for reply in replies):
        first = FIRST_QUOTA_PAUSE if quota else FIRST_PAUSE
        until = time.time() + backoff(last.failures + 1, first, LONGEST_PAUSE)
        others[model] = Pause(last.failures + 1, until, (quota or replies)[0].problem, bool(quota))
    spend.set_pauses(runtime.store, others)
