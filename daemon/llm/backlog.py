"""What waits for the model: what may be sent, in which prompts, and what must stay."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from ...jobs.llm import batch, curator
from ...jobs.llm.batch import Batch
from ...jobs.llm.completion import Fault, Reply
from ...jobs.llm.curator import Docket, Proposal
from ...jobs.llm.digest import Pick, digest
from ...playbook.bullet import Bullet
from ...playbook.evidence import PROPOSED, Evidence
from ...playbook.trace import Trace
from ...store import bullets, consult, sessions, spend
from ...store.consult import Naming, Setback
from ...store.sessions import Stored
from .. import projects
from ..memory import Memory
from . import model

STRIKES = 4
"""After this many failures that may be its own fault, a session or a proposal is set aside."""

_OWN_FAULT = (Fault.NONSENSE, Fault.REJECTED, Fault.TIMEOUT)
_BYTES_A_TOKEN = 4
_LOADED = 32


class Waiting(Struct):
    """The sessions with events that no model has seen."""

    ready: list[Stored] = []
    history: list[Stored] = []
    """From before the model was named. They need a yes."""
    private: list[Stored] = []
    set_aside: list[Stored] = []


def named_at(memory: Memory) -> float:
    """When the present model was named. Until that is on record, every session is history."""
    naming = consult.naming(memory.store)
    return naming.at if naming.model == _identity(memory) else math.inf


def record_naming(memory: Memory) -> None:
    """Note the moment at which the settings name another model, or none."""
    with memory.store.transaction():
        if named_at(memory) == math.inf:
            consult.rename(memory.store, Naming(_identity(memory), time.time()))
            spend.set_pauses(memory.store, {})


def agreed(session: Stored, since: float) -> bool:
    """Whether the user has let a session go to the model that was named at a moment."""
    return since < math.inf and (session.started >= since or session.consented)


def _identity(memory: Memory) -> int:
    names = [model.name(memory.settings, role) for role in ("reflector", "curator")]
    return sessions.identity(" ".join([*names, memory.settings.api_base])) if any(names) else 0


def private(memory: Memory) -> set[str]:
    """The projects that no model may see. One listed folder is enough, as they share bullets."""
    entries = (*memory.settings.exclude, *memory.settings.local_only)
    known = consult.whereabouts(memory.store) if entries else []
    return {project for project, *where in known if projects.listed(entries, *where)}


def waiting(memory: Memory) -> Waiting:
    """Sort the sessions by what they wait for."""
    found, secret, since = Waiting(), private(memory), named_at(memory)
    proposers = {row.session for row in consult.rows_of_kind(memory.store, PROPOSED)}
    # What waits for the Curator quotes its sessions, so another model needs a yes for those too.
    quoted = sessions.sessions(memory.store, proposers).values()
    unseen = consult.unconsulted(memory.store)
    unseen += [s for s in quoted if s.consulted >= s.events and not agreed(s, since)]
    setbacks = consult.setbacks(memory.store, (session.id for session in unseen))
    for session in unseen:
        if session.project in secret:
            found.private.append(session)
        elif not agreed(session, since):
            found.history.append(session)
        elif setbacks.get(session.id, Setback()).strikes >= STRIKES:
            found.set_aside.append(session)
        else:
            found.ready.append(session)
    return found


def batches(
    memory: Memory, chosen: Sequence[Stored], now: float, dull: list[Stored]
) -> Iterator[Batch]:
    """The Reflector's work. Sessions with nothing to teach go to `dull`, and cost no call."""
    by_id = {session.id: session for session in chosen}
    for project, strikes, ids in _queues(memory, [(s.project, s.id) for s in chosen], now):
        known: dict[str, Bullet] = {}
        digests = _digests(memory, project, [by_id[id] for id in ids], known, dull)
        yield from batch.batches(digests, known, *_room(memory, batch.MOST_SESSIONS, strikes))


def dockets(memory: Memory, now: float) -> Iterator[Docket]:
    """The Curator's work."""
    rows, secret = consult.rows_of_kind(memory.store, PROPOSED), private(memory)
    known = sessions.sessions(memory.store, {row.session for row in rows})
    lessons: defaultdict[tuple[str, str], list[Evidence]] = defaultdict(list)
    for row in rows:
        if row.session in known and known[row.session].project not in secret:
            lessons[known[row.session].project, row.lesson].append(row)
    since = named_at(memory)
    due = [key for key, own in lessons.items() if all(agreed(known[r.session], since) for r in own)]
    for project, strikes, ids in _queues(memory, due, now):
        playbook = [b for scope in (project, None) for b in bullets.of_project(memory.store, scope)]
        found: list[Proposal] = curator.proposals(
            (row for id in ids for row in lessons[project, id]), playbook
        )
        yield from curator.dockets(project, found, *_room(memory, curator.MOST_PROPOSALS, strikes))


def set_back(memory: Memory, ids: Iterable[str], reply: Reply, *, others_worked: bool) -> None:
    """Send the contents of a failed call to the back of the queue."""
    if reply.fault in (Fault.UNSENT, Fault.QUOTA, Fault.UNREACHABLE):
        return
    ids = list(ids)
    old, blamed = consult.setbacks(memory.store, ids), others_worked or reply.fault in _OWN_FAULT
    new: dict[str, Setback | None] = {}
    for id in ids:
        strikes = old.get(id, Setback()).strikes + blamed
        until = time.time() + 900 * 4 ** (strikes - 1) if blamed else 0.0
        new[id] = Setback(strikes, until, reply.problem)
    consult.put_setbacks(memory.store, new)


def _queues(
    memory: Memory, items: Iterable[tuple[str, str]], now: float
) -> Iterator[tuple[str, int, list[str]]]:
    """Group ids by project and strikes. What has never failed goes first, and keeps to itself."""
    items = list(items)
    setbacks = consult.setbacks(memory.store, (id for _, id in items))
    queues: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for project, id in items:
        setback = setbacks.get(id, Setback(strikes=-1))
        if setback.strikes < STRIKES and not model.holds(setback.until, now):
            queues[setback.strikes, project].append(id)
    for (strikes, project), ids in sorted(queues.items()):
        yield project, max(strikes, 0), ids


def _room(memory: Memory, most: int, strikes: int) -> tuple[int, int]:
    """A prompt's most bytes and items. Each strike shrinks it, until the poison is alone."""
    settings = memory.settings
    size = min(settings.batch_tokens * _BYTES_A_TOKEN, settings.daily_tokens // 3)
    return max(size >> strikes, 1000), max(most // 4**strikes, 1)


def _digests(
    memory: Memory,
    project: str,
    chosen: Sequence[Stored],
    known: dict[str, Bullet],
    dull: list[Stored],
) -> Iterator[tuple[Trace, list[Pick]]]:
    """Load sessions a few at a time, and add the bullets that they were given to `known`."""
    for start in range(0, len(chosen), _LOADED):
        some = chosen[start : start + _LOADED]
        traces = sessions.traces(memory.store, [(session, session.consulted) for session in some])
        given = bullets.by_id(memory.store, {id for t in traces for id in batch.delivered(t)})
        known |= {id: bullet for id, bullet in given.items() if bullet.project in (project, None)}
        for session, trace in zip(some, traces, strict=True):
            if picks := digest(trace):
                yield trace, picks
            else:
                dull.append(session)
