"""What waits for the model: what may be sent, in which prompts, and what must stay."""

import math
import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec import Struct

from ...client.backoff import backoff
from ...jobs.curate import proposals
from ...jobs.curate.passages import Passages
from ...jobs.curate.proposals import CuratorBatch, is_doubtful
from ...jobs.curate.status import is_outside
from ...jobs.model.completion import Fault, Reply
from ...jobs.reflect.model import batch
from ...jobs.reflect.model.batch import Batch
from ...jobs.reflect.model.cases import Case, cases
from ...jobs.reflect.model.digest import Pick, digest
from ...playbook.bullet import Bullet, Status
from ...playbook.evidence import PROPOSED, Evidence
from ...playbook.scope import is_raised
from ...playbook.trace import Trace
from ...store import (
    bullets,
    evidence,
    file_calls,
    model_queue,
    places,
    sessions,
    spend,
    track_records,
)
from ...store.model_queue import ModelConsent, RetryState
from ...store.sessions import StoredSession
from .. import model, privacy
from ..runtime import Runtime
from . import instructions

STRIKES = 4
"""After this many failures that may be its own fault, a session or a proposal is set aside."""

_BYTES_A_TOKEN = 4
_LOADED = 32
_USABLE = (Status.ACTIVE, Status.CANDIDATE)

_only = ContextVar("only", default="")


@contextmanager
def only(project: str) -> Generator[None]:
    """Send no other project's sessions for a while. With "", all may go."""
    mark = _only.set(project)
    try:
        yield
    finally:
        _only.reset(mark)


class Waiting(Struct):
    """The sessions with events that no model has seen."""

    ready: list[StoredSession] = []
    history: list[StoredSession] = []
    """From before the model was named. They need a yes."""
    private: list[StoredSession] = []
    set_aside: list[StoredSession] = []


def named_at(runtime: Runtime) -> float:
    """When the present model was named. Until that is on record, every session is history."""
    naming = model_queue.model_consent(runtime.store)
    return naming.at if naming.model == _identity(runtime) else math.inf


def record_model_choice(runtime: Runtime) -> None:
    """Note the moment at which the settings name another model, or none."""
    with runtime.store.transaction():
        if named_at(runtime) == math.inf:
            model_queue.rename(runtime.store, ModelConsent(_identity(runtime), time.time()))
            spend.set_pauses(runtime.store, {})


def agreed(session: StoredSession, since: float) -> bool:
    """Whether the user has let a session go to the model that was named at a moment."""
    return since < math.inf and (session.started >= since or session.consented)


def _identity(runtime: Runtime) -> int:
    names = [model.name(runtime.settings, role) for role in ("reflector", "curator")]
    return sessions.identity(" ".join([*names, runtime.settings.api_base])) if any(names) else 0


def private(runtime: Runtime) -> set[str]:
    """The projects that no model may see, at all or for now."""
    every = places.summaries(runtime.store) if _only.get() else ()
    return privacy.private_projects(runtime) | ({each.name for each in every} - {_only.get()})


def waiting(runtime: Runtime) -> Waiting:
    """Sort the sessions by what they wait for."""
    found, secret, since = Waiting(), private(runtime), named_at(runtime)
    proposers = {row.session for row in model_queue.rows_of_kind(runtime.store, PROPOSED)}
    # What waits for the Curator quotes its sessions, so another model needs a yes for those too.
    quoted = sessions.sessions(runtime.store, proposers).values()
    unseen = model_queue.unsent_sessions(runtime.store)
    unseen += [s for s in quoted if s.consulted >= s.events and not agreed(s, since)]
    unseen = [session for session in unseen if _only.get() in ("", session.project)]
    retries = model_queue.retries(runtime.store, (session.id for session in unseen))
    for session in unseen:
        if session.project in secret:
            found.private.append(session)
        elif not agreed(session, since):
            found.history.append(session)
        elif retries.get(session.id, RetryState()).strikes >= STRIKES:
            found.set_aside.append(session)
        else:
            found.ready.append(session)
    return found


def batches(
    runtime: Runtime,
    chosen: Sequence[StoredSession],
    now: float,
    nothing_to_learn: list[StoredSession],
) -> Iterator[Batch]:
    """The Reflector's work. Sessions that go to `nothing_to_learn` cost no call."""
    # The built-in Reflector goes first, since its counts say what is new.
    by_id = {session.id: session for session in chosen if session.reflected >= session.events}
    since = named_at(runtime)
    for project, strikes, ids in _queues(runtime, [(s.project, s.id) for s in by_id.values()], now):
        playbook, rows = _playbook(runtime, project), evidence.counted(runtime.store, [project])
        counted = sessions.sessions(runtime.store, {row.session for row in rows})
        news = cases(rows, {id: s for id, s in counted.items() if agreed(s, since)}, playbook)
        yield from batch.batches(
            _digests(runtime, [by_id[id] for id in ids], news, nothing_to_learn),
            {bullet.id: bullet for bullet in playbook},
            *_room(runtime, batch.MOST_SESSIONS, strikes),
            [b for b in playbook if b.status in _USABLE and not is_outside(b)],
        )


def _playbook(runtime: Runtime, project: str) -> list[Bullet]:
    """A raised bullet is left out: it quotes another project, which may not be sent."""
    found = (b for scope in (project, None) for b in bullets.of_project(runtime.store, scope))
    return [bullet for bullet in found if not is_raised(bullet)]


def curator_batches(runtime: Runtime, now: float) -> Iterator[CuratorBatch]:
    """All of the Curator's work."""
    return (each for _, queue in _curator_queues(runtime, now, set()) for each in queue)


def next_curator_batches(runtime: Runtime, now: float, passed: Set[str]) -> Iterator[CuratorBatch]:
    """One batch a project, without the proposals that have been `passed`.

    A project's next batch must show what this one adds, or a lesson could stand twice.
    """
    taken: set[str] = set()
    for project, queue in _curator_queues(runtime, now, passed):
        if project not in taken:
            taken.add(project)
            yield next(queue)


def review_batches(
    runtime: Runtime, projects: Iterable[str], shown: Set[str]
) -> Iterator[CuratorBatch]:
    """The doubtful bullets that the Curator was not `shown`, such as those that moved up."""
    barred = private(runtime) | {session.project for session in waiting(runtime).history}
    for project in sorted(set(projects) - barred):
        playbook = _playbook(runtime, project)
        if unseen := [b for b in playbook if is_doubtful(b) and b.id not in shown]:
            records = track_records.records(runtime.store, project)
            yield CuratorBatch(
                project, (), records, (), proposals.with_neighbours(unseen, playbook)
            )


def _curator_queues(
    runtime: Runtime, now: float, passed: Set[str]
) -> Iterator[tuple[str, Iterator[CuratorBatch]]]:
    """Each queue's project and its batches, which are packed only as they are taken."""
    rows, secret = model_queue.rows_of_kind(runtime.store, PROPOSED), private(runtime)
    known = sessions.sessions(runtime.store, {row.session for row in rows})
    lessons: defaultdict[tuple[str, str], list[Evidence]] = defaultdict(list)
    for row in rows:
        if row.session in known and known[row.session].project not in secret:
            lessons[known[row.session].project, row.lesson].append(row)
    since = named_at(runtime)
    due = [key for key, own in lessons.items() if all(agreed(known[r.session], since) for r in own)]
    unagreed = {session.project for session in waiting(runtime).history} if due else set[str]()

    def packed(project: str, strikes: int, ids: list[str]) -> Iterator[CuratorBatch]:
        playbook = _playbook(runtime, project)
        # These quote the owner, perhaps from a session that may not be sent yet.
        doubtful = () if strikes or project in unagreed else (*filter(is_doubtful, playbook),)
        own = [s for s in file_calls.sessions_of(runtime.store, project) if agreed(s, since)]
        yield from proposals.curator_batches(
            CuratorBatch(project, (), track_records.records(runtime.store, project), (), doubtful),
            proposals.gather((r for id in ids for r in lessons[project, id]), playbook),
            *_room(runtime, proposals.MOST_PROPOSALS, strikes),
            Passages(instructions.sendable(runtime, own)),
        )

    for project, strikes, ids in _queues(runtime, [k for k in due if k[1] not in passed], now):
        yield project, packed(project, strikes, ids)


def retry_later(runtime: Runtime, ids: Iterable[str], reply: Reply, *, others_worked: bool) -> None:
    """Send the contents of a failed call to the back of the queue."""
    if reply.fault in (Fault.UNSENT, Fault.QUOTA, Fault.UNREACHABLE):
        return
    ids = list(ids)
    old, blamed = (
        model_queue.retries(runtime.store, ids),
        others_worked or reply.fault in model.OF_REQUEST,
    )
    new: dict[str, RetryState | None] = {}
    for id in ids:
        strikes = old.get(id, RetryState()).strikes + blamed
        until = time.time() + backoff(strikes, 1800, model.LONGEST_PAUSE) if blamed else 0.0
        new[id] = RetryState(strikes, until, reply.problem)
    model_queue.put_retries(runtime.store, new)


def _queues(
    runtime: Runtime, items: Iterable[tuple[str, str]], now: float
) -> Iterator[tuple[str, int, list[str]]]:
    """Group ids by project and strikes. What has never failed goes first, and keeps to itself."""
    items = list(items)
    retries = model_queue.retries(runtime.store, (id for _, id in items))
    queues: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for project, id in items:
        retry = retries.get(id, RetryState(strikes=-1))
        if retry.strikes < STRIKES and not model.holds(retry.until, now):
            queues[retry.strikes, project].append(id)
    for (strikes, project), ids in sorted(queues.items()):
        yield project, max(strikes, 0), ids


def _room(runtime: Runtime, most: int, strikes: int) -> tuple[int, int]:
    """A prompt's most bytes and items. Each strike shrinks it, until the poison is alone."""
    settings = runtime.settings
    size = min(settings.batch_tokens * _BYTES_A_TOKEN, settings.daily_tokens // 3)
    return max(size >> strikes, 1000), max(most // 4**strikes, 1)


def _digests(
    runtime: Runtime,
    chosen: Sequence[StoredSession],
    news: Mapping[str, Sequence[Case]],
    nothing_to_learn: list[StoredSession],
) -> Iterator[tuple[Trace, list[Pick]]]:
    """Load sessions a few at a time, and digest them."""
    for start in range(0, len(chosen), _LOADED):
        some = chosen[start : start + _LOADED]
        traces = sessions.traces(runtime.store, [(session, session.consulted) for session in some])
        for session, trace in zip(some, traces, strict=True):
            if picks := digest(trace, news.get(session.id, ())):
                yield trace, picks
            else:
                nothing_to_learn.append(session)
