"""Budgeted calls to the language model. Every job that needs one goes through `ask`."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from msgspec.structs import replace

from ..client.backoff import backoff
from ..jobs.model.agents import headless
from ..jobs.model.completion import Endpoint, Prompt, Reply, complete, traits
from ..jobs.model.faults import TOO_LONG, Fault
from ..playbook.errors import UserError
from ..playbook.redact import redact
from ..playbook.render import tokens
from ..store import spend
from ..store.spend import Pause
from .runtime import Runtime
from .settings import Settings

Role = Literal["reflector", "curator", "generator"]

OF_REQUEST = (Fault.NONSENSE, Fault.REJECTED, Fault.TIMEOUT)
"""The faults that what was sent may have caused."""
PARALLEL = 4
FIRST_PAUSE, FIRST_QUOTA_PAUSE, LONGEST_PAUSE = 60, 900, 4 * 3600
"""Seconds. A pause doubles with each failure in a row."""
SHORT_REPLY, THINKING_REPLY, LONGEST_REPLY = 4096, 16_384, 65_536
"""Tokens, unless `reply_tokens` is set. Thinking counts as part of a reply."""
_PROBE = Prompt("Reply with one word.", "Ready?")


def name(settings: Settings, role: Role) -> str:
    """The model that plays a role, or "" when the user has named none."""
    return getattr(settings, f"{role}_model") or settings.model


def names(settings: Settings) -> list[str]:
    """Every model that plays a role."""
    return sorted({name(settings, role) for role in get_args(Role)} - {""})


def terms(settings: Settings) -> str:
    """What the user agrees to, if a role is played by their own agent."""
    return " ".join(filter(None, map(headless.terms, names(settings))))


def endpoint(runtime: Runtime, role: Role) -> Endpoint:
    """A role's model. Its replies are kept short enough for a small budget to allow a call."""
    settings, model = runtime.settings, name(runtime.settings, role)
    wanted = settings.reply_tokens or _allowance(runtime, model).now
    longest = max(min(wanted, settings.daily_tokens // 4), 1)
    effort = settings.reasoning_effort
    return Endpoint(model, settings.api_base, longest, settings.model_timeout, effort)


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
    if not name(runtime.settings, role):
        raise UserError("This needs a language model. Set SLEEPTIME_MODEL to name one.")
    settings = runtime.settings
    replies: dict[int, Reply] = {}
    unsent = "The settings changed."  # a yes to one model is no yes to the next
    while runtime.settings == settings and (
        left := [number for number in range(len(prompts)) if number not in replies]
    ):
        pause = spend.pauses(runtime.store).get(name(settings, role), Pause())
        if holds(pause.until, time.time()):
            unsent = paused(pause)
            break
        target = endpoint(runtime, role)
        # A model that has been failing gets one call, until it has answered.
        # An agent always does: each call is a large program, and they share one sign-in.
        wave = left[: 1 if pause.failures or headless.agent_of(target.model) else PARALLEL]
        if not (came := _call(runtime, target, [prompts[number] for number in wave], readable)):
            unsent = _unaffordable(runtime, prompts[left[0]].ceiling + target.reply_tokens)
            break
        again = _resize(runtime, role, target, came)
        if final := {n: r for n, r in zip(wave, came, strict=False) if r not in again}:
            judged = _unless_all_are_rejected(runtime, target, list(final.values()))
            _pace(runtime, target.model, pause, judged)
            replies.update(zip(final, judged, strict=True))
    kept_back = Reply(fault=Fault.UNSENT, problem=unsent)
    return [replies.get(number, kept_back) for number in range(len(prompts))]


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


@dataclass
class _Allowance:
    """How many tokens a model's reply may have now, and at the most."""

    now: int
    most: int
    before: int = 0
    """What `now` was raised from."""


def _allowances(_: Runtime) -> dict[str, _Allowance]:
    return {}


def _allowance(runtime: Runtime, model: str) -> _Allowance:
    known = runtime.state(_allowances)
    if model not in known:
        thinks, most = runtime.workers.run(traits, model)
        thinks = thinks or runtime.settings.reasoning_effort or headless.agent_of(model)
        most = min(most or LONGEST_REPLY, LONGEST_REPLY)
        known[model] = _Allowance(min(THINKING_REPLY if thinks else SHORT_REPLY, most), most)
    return known[model]


def _resize(runtime: Runtime, role: Role, used: Endpoint, came: list[Reply]) -> list[Reply]:
    """Fit the room for replies to what came, and return those that deserve another try in it."""
    if runtime.settings.reply_tokens:
        return []
    room = _allowance(runtime, used.model)
    if room.before and (again := [reply for reply in came if reply.fault is Fault.REJECTED]):
        # A server with a small context window refuses the room that it was given.
        room.now, room.most, room.before = room.before, room.before, 0
    elif (again := [reply for reply in came if reply.cut_off]) and room.now < room.most:
        room.now, room.before = min(4 * room.now, room.most), room.now
    return again if endpoint(runtime, role).reply_tokens != used.reply_tokens else []


def _unless_all_are_rejected(runtime: Runtime, target: Endpoint, came: list[Reply]) -> list[Reply]:
    """The replies, with the blame moved to the model if it rejects even a trivial prompt.

    Providers report faults of an account or a setting under the status of a bad request.
    """
    if all(reply.fault is Fault.REJECTED and TOO_LONG not in reply.problem for reply in came):
        for probe in _call(runtime, target, [_PROBE], lambda _: True):
            if probe.fault is Fault.REJECTED:
                problem = (
                    f"The model {target.model} rejects every request (check your account with "
                    "its provider, `reply_tokens` and `reasoning_effort`)."
                )
                return [Reply(fault=Fault.DOWN, problem=problem)] * len(came)
    return came


def _call(
    runtime: Runtime, target: Endpoint, prompts: list[Prompt], readable: Callable[[str], bool]
) -> list[Reply]:
    """Send as many of some prompts as the budget allows, and book what they used."""
    if not (booked := _reserve(runtime, target, prompts)):
        return []
    sent = prompts[: len(booked)]
    came = [_judged(reply, target, readable) for reply in _send(runtime, target, sent)]
    with runtime.store.transaction():
        for prompt, reply, day in zip(sent, came, booked, strict=True):
            refund = prompt.ceiling + target.reply_tokens - _charge(prompt, reply, target)
            spend.settle(runtime.store, day, refund, reply.dollars, bool(reply.fault))
    return [replace(reply, text=redact(reply.text)) for reply in came]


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
    quota = [reply for reply in replies if reply.fault is Fault.QUOTA]
    with runtime.store.transaction():
        pauses = {each: old for each, old in spend.pauses(runtime.store).items() if each != model}
        if quota or all(reply.fault for reply in replies):
            first = FIRST_QUOTA_PAUSE if quota else FIRST_PAUSE
            until = time.time() + backoff(last.failures + 1, first, LONGEST_PAUSE)
            problem = (quota or replies)[0].problem
            pauses[model] = Pause(last.failures + 1, until, problem, bool(quota))
        spend.set_pauses(runtime.store, pauses)
