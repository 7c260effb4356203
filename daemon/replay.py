"""Replays logs through the built-in Reflector and the hook, apart from the user's playbook."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from ..jobs.replay import Past
from ..playbook.bullet import Status
from ..playbook.evidence import Evidence
from ..playbook.recall import Index
from ..playbook.render import tokens
from ..playbook.signature import signatures
from ..playbook.trace import Event, Kind
from ..store import scratch
from ..store.database import Store
from ..store.sessions import Stored
from . import hook
from .memory import Memory
from .progress import report
from .settings import Settings
from .shelf import Shelf


class Failures(Struct):
    """Failed calls, by what the playbook had to say."""

    total: int = 0
    warned: int = 0
    """A bullet for this very error had been given at the session's start or with a prompt."""
    offered: int = 0
    """One was given only once the call had failed."""


class Answered(Struct):
    """The failures that one bullet was given for."""

    project: str
    content: str
    warned: int = 0
    offered: int = 0


class Rejected(Struct):
    """The lessons that did not turn active for one reason."""

    reason: str
    example: str
    lessons: int = 0


class Replayed(Struct):
    """What the hook would have done."""

    sessions: int = 0
    untimed_sessions: int = 0
    """Their logs give no times, so they were taken in the order written."""
    tool_calls: int = 0
    failures: Failures = field(default_factory=Failures)
    repeated_failures: Failures = field(default_factory=Failures)
    """Those whose error an independent session had met before this one began."""
    tokens: dict[hook.Moment, int] = field(
        default_factory=lambda: {"start": 0, "prompt": 0, "failure": 0}
    )
    bullets: int = 0
    """The active ones, at the end."""
    answered: list[Answered] = []
    rejected: list[Rejected] = []
    skipped: list[dict[str, str]] = []
    """The `path` of each file in which something was passed over, and the `reason`."""


class Sandbox(Memory):
    """A memory around a scratch store. It takes none of the real one's locks, and has no files."""

    def __init__(self, memory: Memory, store: Store) -> None:  # pyright: ignore[reportMissingSuperCall]
        self.settings, self.workers, self.places = memory.settings, memory.workers, memory.places
        self.store = store
        self._running = defaultdict(threading.RLock)

    def publish(self) -> None:
        """Nobody reads it."""


class _OneIndex(Shelf):
    def __init__(self, index: Index) -> None:  # pyright: ignore[reportMissingSuperCall]
        self._index = index

    def index(self, project: str | None) -> Index:
        return self._index


class Replay:
    """Goes through sessions by their start, each with the playbook as it would then have been."""

    def __init__(self, settings: Settings) -> None:
        self._settings = replace(settings, exclude=())  # what is excluded was never read
        self._result = Replayed()
        self._answered: dict[tuple[str, str], Answered] = {}

    def run(self, store: Store, timeline: Sequence[Stored]) -> Replayed:
        """Replay sessions that have been reflected on."""
        moments, taught = (
            defaultdict[str, list[Event]](list),
            defaultdict[str, list[Evidence]](list),
        )
        for event in scratch.moments(store):
            moments[event.session].append(event)
        for row in scratch.sightings(store):
            taught[row.session].append(row)
        known = {session.id: session for session in timeline}
        pasts = defaultdict[str, Past](lambda: Past(known))
        for done, session in enumerate(timeline, 1):
            past = pasts[session.project]
            past.advance(session.started)
            errors = self._session(session, moments[session.id], past)
            past.add(session.origin, session.ended, taught[session.id], errors)
            report("Replaying", done, len(timeline))
        return self._summed(timeline, list(pasts.values()))

    def _session(self, session: Stored, moments: Sequence[Event], past: Past) -> set[str]:
        """Count what one session would have been told, and return the errors that it met."""
        result, index = self._result, past.index(session.origin)
        shelf = _OneIndex(index)
        told: list[str] = []
        beforehand: set[str] = set()
        met: set[str] = set()

        def advise(moment: hook.Moment, text: str) -> tuple[str, ...]:
            advice = hook.advise(
                moment, text, "", told, places={}, shelf=shelf, chosen=self._settings
            )
            result.tokens[moment] += tokens(advice.text)
            told.extend(id for id in advice.ids if id not in told)
            return advice.ids

        beforehand.update(advise("start", ""))
        for event in moments:
            if event.kind is Kind.USER:
                beforehand.update(advise("prompt", event.text))
                continue
            errors, offered = signatures(event.text), advise("failure", event.text)
            met.update(errors)
            answers = index.fixes(event.text, 1 << 30) if errors else []
            warning = [bullet for bullet in answers if bullet.id in beforehand]
            given = warning or [bullet for bullet in answers if bullet.id in offered]
            repeated = [result.repeated_failures] * past.met(errors, session.origin)
            tallies: list[Failures | Answered] = [result.failures, *repeated]
            for failures in (result.failures, *repeated):
                failures.total += 1
            for bullet in given:
                credit = Answered(session.project, "")
                credit = self._answered.setdefault((session.project, bullet.lesson), credit)
                credit.content = bullet.content
                tallies.append(credit)
            for tally in tallies if given else ():
                tally.warned += bool(warning)
                tally.offered += not warning
        return met

    def _summed(self, timeline: Sequence[Stored], pasts: Sequence[Past]) -> Replayed:
        reasons: Counter[str] = Counter()
        examples: dict[str, str] = {}
        active = 0
        for past in pasts:
            past.advance(math.inf)
            active += sum(bullet.status is Status.ACTIVE for bullet in past.bullets())
            for reason, content in sorted(past.rejected()):
                reasons[reason] += 1
                examples.setdefault(reason, content)
        return replace(
            self._result,
            sessions=len(timeline),
            untimed_sessions=sum(s.started == s.ended and s.events > 1 for s in timeline),
            tool_calls=sum(session.calls for session in timeline),
            bullets=active,
            answered=sorted(self._answered.values(), key=lambda b: -b.warned - b.offered),
            rejected=[Rejected(why, examples[why], n) for why, n in reasons.most_common()],
        )
