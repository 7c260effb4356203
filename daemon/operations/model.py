"""The language model: what it would be sent, and the user's yes."""

import math
from collections import Counter
from contextlib import suppress

from msgspec import Struct

from ...jobs.llm import reflector
from ...jobs.llm.completion import price
from ...playbook.refusal import Refusal
from ...store import consult as queue
from ..kernel import keeping
from ..llm import backlog, model
from ..llm.consult import consult
from ..logs import ingest
from ..memory import Memory
from . import operation
from .learning import sources_meant


class Request(Struct, frozen=True):
    """One call, word for word."""

    role: model.Role
    project: str
    system: str
    user: str
    tokens: int


class Preview(Struct, frozen=True):
    """The calls that the waiting work starts with. Later rounds depend on the replies."""

    model: str
    requests: list[Request]
    projects: dict[str, int]
    """The number of sessions sent from each."""
    history: list[str]
    """The sessions that need a yes."""
    local_only: list[str]
    """The projects that stay here."""
    tokens: int
    reply_tokens: int
    """The most that the replies can add."""
    dollars: float | None
    """For both, if litellm knows the price."""
    daily_tokens: int


class _RollbackError(Exception):
    """Leaves a transaction without a trace."""


@operation("admin")
def preview(
    memory: Memory, paths: tuple[str, ...] = (), project: str = "", trusted: bool | None = None
) -> Preview:
    """What `learn` would send to the model if it read these logs. Nothing is sent or stored."""
    settings = memory.settings
    if not model.name(settings, "reflector"):
        raise Refusal("No model is named, so nothing would be sent. SLEEPTIME_MODEL names one.")
    requests: list[Request] = []
    sent: dict[str, str] = {}
    waiting = backlog.Waiting()
    with memory.job("ingest"), suppress(_RollbackError), memory.store.transaction():
        ingest.scan(memory, sources_meant(memory, paths, project, trusted))
        waiting = backlog.waiting(memory)
        allowed = {session.id for session in (*waiting.ready, *waiting.history)}
        chosen = [each for each in queue.unconsulted(memory.store) if each.id in allowed]
        backlog.record_naming(memory)
        queue.consent(memory.store, allowed)
        for docket in backlog.dockets(memory, math.inf):
            sent |= {row.session: docket.project for each in docket.proposals for row in each.rows}
            ask = docket.prompt()
            requests.append(Request("curator", docket.project, ask.system, ask.user, ask.tokens))
        for batch in backlog.batches(memory, chosen, math.inf, []):
            ask, owner = reflector.prompt(batch), batch.parts[0].trace.session.project
            requests.append(Request("reflector", owner, ask.system, ask.user, ask.tokens))
            sent |= {part.trace.session.id: owner for part in batch.parts}
        raise _RollbackError
    target = model.endpoint(settings, "reflector")
    tokens, replies = sum(each.tokens for each in requests), len(requests) * target.reply_tokens
    return Preview(
        target.model,
        requests,
        Counter(sent.values()),
        [session.id for session in waiting.history],
        sorted({session.project for session in waiting.private}),
        tokens,
        replies,
        memory.workers.run(price, target.model, tokens, replies) if requests else None,
        settings.daily_tokens,
    )


@operation("admin")
def send_history(memory: Memory, sessions: tuple[str, ...]) -> dict[str, int]:
    """Take the user's yes for the sessions of a preview, and count the deltas that come of it."""
    backlog.record_naming(memory)
    queue.consent(memory.store, sessions)
    deltas = consult(memory, asked=True)
    keeping.consult(memory, asked=True)
    return Counter(delta.action for delta in deltas)


@operation("admin")
def retry_model(memory: Memory) -> None:
    """End every pause, and put what was set aside back in the queue."""
    model.resume(memory, quota=True)
    queue.clear_setbacks(memory.store)
