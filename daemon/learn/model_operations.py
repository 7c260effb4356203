"""The language model: what it would be sent, and the user's yes."""

import math
from collections import Counter

from msgspec import Struct

from ...jobs.model.completion import price
from ...jobs.reflect.model import reflector
from ...playbook.errors import UserError
from ...store import evidence
from ...store import model_queue as queue
from .. import model
from ..context import upkeep
from ..curate import curation
from ..ingest import scan
from ..operation import operation
from ..reflect import backlog, reflection
from ..reflect.with_model import reflect_with_model
from ..runtime import Runtime
from ..settings import overridden
from .operations import filter_of, sources_meant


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
    terms: str
    """What a yes means, if the model is the user's own agent."""


@operation("admin")
def preview(
    runtime: Runtime,
    paths: tuple[str, ...] = (),
    project: str = "",
    trusted: bool | None = None,
    variables: dict[str, str] | None = None,
) -> Preview:
    """What `learn` would send to the model if it read these logs. Nothing is sent or stored.

    The caller's SLEEPTIME_* `variables` override the settings.
    """
    view = runtime.with_variables(variables or {})
    settings = view.settings
    if not model.name(settings, "reflector"):
        raise UserError("No model is named, so nothing would be sent. SLEEPTIME_MODEL names one.")
    requests: list[Request] = []
    sent: dict[str, str] = {}
    store = runtime.store
    with (
        backlog.only(filter_of(runtime, paths, project)),
        runtime.job("ingest"),
        runtime.job("reflect"),
        store.rolled_back(),
    ):
        scan.scan(view, sources_meant(view, paths, project, trusted))
        reflection.reflect(runtime, idle_only=False)
        curation.rederive(store, set(evidence.uncurated(store)))
        waiting = backlog.waiting(view)
        allowed = {session.id for session in (*waiting.ready, *waiting.history)}
        chosen = [each for each in queue.unsent_sessions(runtime.store) if each.id in allowed]
        backlog.record_model_choice(view)
        queue.consent(runtime.store, allowed)
        for batch in backlog.curator_batches(view, math.inf):
            sent |= {row.session: batch.project for each in batch.proposals for row in each.rows}
            ask = batch.prompt()
            requests.append(Request("curator", batch.project, ask.system, ask.user, ask.tokens))
        for batch in backlog.batches(view, chosen, math.inf, []):
            ask, owner = reflector.prompt(batch), batch.parts[0].trace.session.project
            requests.append(Request("reflector", owner, ask.system, ask.user, ask.tokens))
            sent |= {part.trace.session.id: owner for part in batch.parts}
            cases = [pick.case for part in batch.parts for pick in part.picks if pick.case]
            sent |= {row.session: owner for case in cases for row in case.quoted}
    target = model.endpoint(view, "reflector")
    tokens, replies = sum(each.tokens for each in requests), len(requests) * target.reply_tokens
    return Preview(
        target.model,
        requests,
        Counter(sent.values()),
        [session.id for session in waiting.history],
        sorted({session.project for session in waiting.private}),
        tokens,
        replies,
        runtime.workers.run(price, target.model, tokens, replies) if requests else None,
        settings.daily_tokens,
        model.terms(settings),
    )


@operation("admin")
def differing_settings(runtime: Runtime, variables: dict[str, str]) -> list[str]:
    """The settings that a caller's SLEEPTIME_* variables would change."""
    own, theirs = runtime.settings, overridden(runtime.settings, variables)
    return [name for name in own.__struct_fields__ if getattr(own, name) != getattr(theirs, name)]


@operation("admin")
def send_history(runtime: Runtime, sessions: tuple[str, ...], project: str = "") -> dict[str, int]:
    """Take the user's yes for the sessions of a preview, and count the deltas that come of it."""
    backlog.record_model_choice(runtime)
    queue.consent(runtime.store, sessions)
    with backlog.only(project and runtime.project(project)):
        deltas = reflect_with_model(runtime, asked=True)
        upkeep.update_with_model(runtime, asked=True)
    return Counter(delta.action for delta in deltas)


@operation("admin")
def retry_model(runtime: Runtime) -> None:
    """End every pause, and put what was set aside back in the queue."""
    model.resume(runtime, quota=True)
    queue.clear_retries(runtime.store)
