"""What agents did: sessions, their events, and calls paired with their results."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from enum import StrEnum
from hashlib import blake2b

from msgspec import Struct

REWIND = "rewind"
"""The `tool` of an injected event that withdraws the user's turns named in its `call`."""


class Kind(StrEnum):
    """Who an event came from."""

    USER = "user"
    """Words that a person typed, also those inside a declined call."""
    AGENT = "agent"
    """The agent's visible reply."""
    CALL = "call"
    RESULT = "result"
    REFUSAL = "refusal"
    """The harness would not act on a reply, say for its format. No tool ran."""
    INJECTED = "injected"
    """Text that only looks like the user's: hook output, summaries, a parent agent's prompt."""
    DELIVERY = "delivery"
    """Our own bullets reached the agent. The text is their ids, separated by spaces."""


class Ending(StrEnum):
    """How a call ended. Only FAILED says anything about the call itself."""

    OK = "ok"
    FAILED = "failed"
    DECLINED = "declined"
    CANCELLED = "cancelled"


def user_key(user: str) -> str:
    """A hash that stands for a user. Their id may be a mail address, which is not to be stored."""
    return user and blake2b(user.encode(errors="replace"), digest_size=16).hexdigest()


class Session(Struct, frozen=True):
    """One run of one agent. An adapter may yield it again as it learns more."""

    id: str
    agent: str = ""
    folder: str = ""
    """The agent's working folder, when the log names it."""
    remote: str = ""
    """The repository's URL, when the log names it."""
    parent: str = ""
    """The session that this one was forked from, or is a subagent of."""
    task: str = ""
    """Shared by all trials of one task."""
    owner: bool = False
    """The user's words are the owner's: an interactive coding agent, or a trusted source."""
    outcome: float | None = None
    """The task's result, from 0 (failed) to 1 (succeeded)."""
    truth: str = ""
    """The expected answer or a verdict's explanation. Never the agent's own knowledge."""
    project: str = ""
    """Set by the store. An adapter sets it only when the log itself names a project."""
    origin: str = ""
    """Set by the store. Sessions are independent exactly when their origins differ."""
    user: str = ""
    """The `user_key` of the person whom the agent served, when the log names one."""
    confined: bool = False
    """Set by the daemon: it came with a token that is limited to some projects."""
    package: str = ""
    """Set by the daemon: the package of a monorepo that it started in, from the top folder."""

    @property
    def failed(self) -> bool:
        """Whether the task is known to have failed."""
        return self.outcome is not None and self.outcome < 0.5


class Event(Struct, frozen=True, gc=False):
    """One thing that happened in a session."""

    session: str
    key: str
    """The same wherever this event is read again: a copy, a rewrite, a fork's replay.

    Keys are compared across all sessions. The store keeps only a hash, so a stored event has none.
    """
    kind: Kind
    text: str = ""
    """For a call, the shell command, or else the arguments as JSON."""
    tool: str = ""
    """The tool's name, on a call."""
    shell: bool = False
    """On a call: the text is a shell command."""
    call: str = ""
    """Joins a result to its call, and a user's turn to a rewind."""
    ending: Ending | None = None
    """On a result."""
    exit_code: int | None = None
    at: float | None = None
    """Unix time. The tailer uses the file's time when the log gives none."""
    seq: int = 0
    """Set by the store: the place in its session, from 1. Evidence cites this."""
    folder: str = ""
    """Where it happened, when the log says. Only the privacy lists use it: it is not stored."""


class Step(Struct, frozen=True):
    """A call and its result."""

    call: Event
    result: Event

    @property
    def failed(self) -> bool:
        """Whether the call ran and failed."""
        return self.result.ending is Ending.FAILED

    @property
    def worked(self) -> bool:
        """Whether the call ran and succeeded."""
        return self.result.ending is Ending.OK


class FileCall(Struct, frozen=True):
    """A call that worked, and that may show some of a file."""

    folder: str
    """Its session's."""
    tool: str
    shell: bool
    text: str
    output: str


class Trace(Struct, frozen=True):
    """A session's events, in order."""

    session: Session
    events: tuple[Event, ...]
    done: int = 0
    """Events up to this `seq` were reflected on before, and are here only as context."""


def steps(events: Iterable[Event]) -> list[Step]:
    """Pair calls with results, in the order of the results.

    Some logs reuse call ids or have none, so a result goes to the oldest open call with its id.
    """
    waiting: defaultdict[str, deque[Event]] = defaultdict(deque)
    paired: list[Step] = []
    for event in events:
        if event.kind is Kind.CALL:
            waiting[event.call].append(event)
        elif event.kind is Kind.RESULT and waiting[event.call]:
            paired.append(Step(waiting[event.call].popleft(), event))
    return paired


def origin(id: str, sessions: Mapping[str, Session]) -> str:
    """The same for sessions that count as one: forks, subagents and trials of one task."""
    return (sessions[id].origin if id in sessions else "") or id
