"""Sessions and their events."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from hashlib import blake2b
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from ..playbook.trace import Ending, Event, Kind, Session, Trace
from .database import Store

CONTEXT = 1000
"""How many events from before a session was resumed come with its trace."""

_EVENT_COLUMNS = "session kind text tool shell call ending exit_code at"
_KINDS = {kind.value: kind for kind in Kind}
_ENDINGS = {ending.value: ending for ending in Ending}


class StoredSession(Session, frozen=True):
    """A session, with what the store keeps track of."""

    place: str = ""
    """What the session's folder resolves to, whatever project it is filed under."""
    path: str = ""
    started: float = 0.0
    ended: float = 0.0
    events: int = 0
    calls: int = 0
    failures: int = 0
    reflected: int = 0
    """The last event that the built-in Reflector has seen."""
    consulted: int = 0
    """The last event that a model has seen."""
    consented: bool = False
    """The user agreed that it may go to a model although it is older than the model's setting."""
    judged: bool = False
    """The outcome came as feedback, which outranks what the log says."""

    @property
    def names(self) -> str:
        """Every name that it goes by or is filed under."""
        names = (
            self.id,
            self.folder,
            self.remote,
            self.parent,
            self.task,
            self.project,
            self.place,
        )
        return "\n".join(names)


class Totals(Struct, frozen=True):
    """Counts over every session, expired events included."""

    sessions: int
    tool_calls: int
    failed_calls: int
    unreflected: int


def identity(text: str) -> int:
    """A hash that stands for an event's key or a session's origin."""
    digest = blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def sessions(store: Store, ids: Iterable[str]) -> dict[str, StoredSession]:
    """Those sessions that are known."""
    found = store.load(StoredSession, "FROM sessions WHERE id IN (FROM unnest(?))", list(ids))
    return {session.id: session for session in found}


def namesakes(store: Store, project: str, id: str) -> list[StoredSession]:
    """A project's sessions with an id, or with that id and a mark. The unmarked one is first."""
    query = """FROM sessions WHERE project = $1 AND starts_with(id, $2)
        AND regexp_full_match(id[length($2) + 1:], '(@[0-9a-f]{8})*') ORDER BY id"""
    return store.load(StoredSession, query, project, id)


def put_sessions(store: Store, changed: Iterable[StoredSession]) -> None:
    """Add or replace sessions."""
    store.append("sessions", changed, upsert=True)


def seen(store: Store, keys: list[int]) -> dict[int, int]:
    """The origin of each of these events that was stored before."""
    return dict(store.rows("SELECT key, origin FROM seen WHERE key IN (FROM unnest(?))", keys))


def add_events(store: Store, events: Sequence[tuple[int, int, int, Event]], now: float) -> None:
    """Store events, each given with its key's hash, its session's origin and its `seq`."""
    owner = cache(identity)
    hashes = [(key, origin, owner(event.session)) for key, origin, _, event in events]
    store.append("seen", hashes, "key origin owner")
    values = attrgetter(*_EVENT_COLUMNS.split())
    rows = [(*values(event), seq, now) for _, _, seq, event in events]
    store.append("events", rows, f"{_EVENT_COLUMNS} seq stored")


def unread(store: Store, session: StoredSession) -> StoredSession:
    """Drop a session's events, as if they had never been read."""
    store.rows("DELETE FROM events WHERE session = ?", session.id)
    store.rows("DELETE FROM seen WHERE owner = ?", identity(session.id))
    return replace(session, events=0, calls=0, failures=0, reflected=0, consulted=0)


def withdraw_turns(store: Store, session: str, labels: Sequence[str]) -> list[int]:
    """Stop counting some turns as the user's words, and give the `seq` of each."""
    return store.column(
        """UPDATE events SET kind = 'injected'
        WHERE session = ? AND kind = 'user' AND call IN (FROM unnest(?)) RETURNING seq""",
        session,
        list(labels),
    )


def traces(store: Store, wanted: Sequence[tuple[Session, int]]) -> list[Trace]:
    """The traces of sessions, each given with the last event that its reader has seen."""
    events: defaultdict[str, list[Event]] = defaultdict(list)
    rows = store.rows(
        """SELECT session, kind, text, tool, shell, call, ending, exit_code, "at", seq
        FROM events JOIN (SELECT unnest(?) AS session, unnest(?) AS after) USING (session)
        WHERE seq > after""",
        [session.id for session, _ in wanted],
        [done - CONTEXT for _, done in wanted],
    )
    for session, kind, text, tool, shell, call, ending, code, at, seq in rows:
        events[session].append(
            Event(
                session,
                "",
                _KINDS[kind],
                text,
                tool,
                shell,
                call,
                _ENDINGS.get(ending),
                code,
                at,
                seq,
            )
        )
    return [
        Trace(session, tuple(sorted(events[session.id], key=lambda event: event.seq)), done)
        for session, done in wanted
    ]


def unreflected(store: Store) -> list[StoredSession]:
    """The sessions with events that the built-in Reflector has not seen, oldest first."""
    return store.load(StoredSession, "FROM sessions WHERE reflected < events ORDER BY started, id")


def mark_reflected(store: Store, marks: dict[str, int]) -> None:
    """Record how far the built-in Reflector has come in each session."""
    store.rows(
        """UPDATE sessions SET reflected = seq
        FROM (SELECT unnest(?) AS session, unnest(?) AS seq) WHERE id = session""",
        list(marks),
        list(marks.values()),
    )


def of_source(store: Store, source: str, *, whole: bool = False) -> list[StoredSession]:
    """The sessions read from a source, or only those that still have all their events."""
    return store.load(
        StoredSession,
        """FROM sessions WHERE starts_with(path || '/', ? || '/')
            AND (NOT ? OR id IN (SELECT session FROM events WHERE seq = 1))""",
        source,
        whole,
    )


def totals(store: Store, project: str = "") -> Totals:
    """Count sessions, calls and failures: of one project, or of all."""
    return store.load(
        Totals,
        """SELECT count(*) AS sessions, coalesce(sum(calls), 0) AS tool_calls,
            coalesce(sum(failures), 0) AS failed_calls,
            count(*) FILTER (reflected < events) AS unreflected
        FROM sessions WHERE events > 0 AND ? IN ('', project)""",
        project,
    )[0]


def expire(store: Store, before: float) -> None:
    """Drop the events stored before a moment, once they have been reflected on."""
    store.rows(
        """DELETE FROM events USING sessions
        WHERE stored < ? AND session = id AND seq <= reflected""",
        before,
    )
