"""Replays logs through the built-in Reflector and the hook, apart from the user's playbook."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from ...jobs.eval.past import Past
from ...jobs.reflect.builtin.lessons import harness_key
from ...playbook.bullet import Bullet, Status
from ...playbook.evidence import Evidence
from ...playbook.render import render, tokens
from ...playbook.signature import signatures
from ...playbook.trace import Event, Kind
from ...store import scratch
from ...store.database import Store
from ...store.sessions import StoredSession
from ..progress import report
from ..recall.hook import Moment
from ..runtime import Runtime
from ..settings import Settings


class Failures(Struct):
    """Failed calls, by what the playbook had to say."""

    total: int = 0
    warned: int = 0
    """A bullet for this very error had been given at the session's start or with a prompt."""
    offered: int = 0
    """One was given only once the call had failed."""
    harness: int = 0
    """Only the line on a coding harness's own rules had warned of it, which is no news."""


class Answered(Struct):
    """The failures that one bullet was given for."""

    project: str | None
    content: str = ""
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
    tokens: dict[Moment, int] = field(
        default_factory=lambda: {"start": 0, "prompt": 0, "failure": 0}
    )
    bullets: int = 0
    """The active ones, at the end."""
    answered: list[Answered] = []
    rejected: list[Rejected] = []
    skipped: list[dict[str, str]] = []
    """The `path` of each file in which something was passed over, and the `reason`."""


class Sandbox(Runtime):
    """A runtime around a scratch store. It takes none of the real one's locks, and has no files."""

    def __init__(self, runtime: Runtime, store: Store) -> None:
        self.settings, self.workers, self.places = runtime.settings, runtime.workers, runtime.places
        self.store, self.resident = store, runtime.resident
        self._locks, self._health, self._state, self.subscribers = {}, {}, {}, []


class Replay:
    """Goes through sessions by their start, each with the playbook as it would then have been."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._result = Replayed()
        self._answered: dict[str, Answered] = {}

    def run(self, store: Store, timeline: Sequence[StoredSession]) -> Replayed:
        """Replay sessions that have been reflected on."""
        moments = defaultdict[str, list[Event]](list)
        taught = defaultdict[str, list[Evidence]](list)
        for event in scratch.moments(store):
            moments[event.session].append(event)
        for row in scratch.every_evidence(store):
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

    def _session(self, session: StoredSession, moments: Sequence[Event], past: Past) -> set[str]:
        """Count what one session would have been told, and return the errors that it met."""
        index, budget = past.index(session.origin), self._settings.prompt_tokens
        told: set[str] = set()
        met: set[str] = set()

        def inject(moment: Moment, bullets: list[Bullet]) -> list[Bullet]:
            self._result.tokens[moment] += tokens(render(bullets))
            told.update(bullet.id for bullet in bullets)
            return bullets

        beforehand = inject("start", index.essentials(self._settings.start_tokens, cap=True))
        for event in moments:
            if event.kind is Kind.USER:
                beforehand += inject("prompt", index.relevant(event.text, budget, told, cap=True))
                continue
            errors = set(signatures(event.text))
            met |= errors
            warning = [bullet for bullet in beforehand if not errors.isdisjoint(bullet.triggers)]
            harness = [
                bullet for bullet in warning if bullet.lesson == harness_key(session.project)
            ]
            warning = [bullet for bullet in warning if bullet not in harness]
            offered = inject("failure", index.fixes(event.text, budget, cap=True))
            tallies = [self._result.failures]
            if past.met(errors, session.origin):
                tallies.append(self._result.repeated_failures)
            for tally in tallies:
                tally.total += 1
                tally.harness += bool(harness and not (warning or offered))
            for tally in (*tallies, *map(self._credit, warning or offered)):
                tally.warned += bool(warning)
                tally.offered += bool(offered and not warning)
        return met

    def _credit(self, bullet: Bullet) -> Answered:
        credit = self._answered.setdefault(bullet.lesson, Answered(bullet.project))
        credit.content = bullet.content
        return credit

    def _summed(self, timeline: Sequence[StoredSession], pasts: Sequence[Past]) -> Replayed:
        reasons: Counter[str] = Counter()
        examples: dict[str, str] = {}
        active = 0
        for past in pasts:
            past.advance(math.inf)
            active += sum(bullet.status is Status.ACTIVE for bullet in past.bullets)
            rest = [(b.reason, b.content) for b in past.bullets if b.status is not Status.ACTIVE]
            for reason, content in sorted(rest):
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
