"""Joins failures, sightings and deliveries to their bullets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter

from msgspec import Struct

from ...jobs.reflect.builtin.observe import ROWS_A_LESSON
from ...jobs.report import effects
from ...jobs.report.effects import Rate, Timeline, Verdict
from ...jobs.report.failures import Cause, causes
from ...playbook.bullet import Author, Bullet, Section, Status
from ...playbook.evidence import Evidence
from ...playbook.sighting import Delivery, Sighting, Span
from ...store import evidence, sessions
from ...store import report as counts
from ...store.database import Store
from ..workers import batches

SESSIONS_A_QUERY = 1000
"""Small projects share a query for their evidence, since each query scans all of it."""


class Recurring(Struct, frozen=True):
    """A failure that came in several independent sessions."""

    project: str
    error: str
    commands: list[str]
    calls: int
    sessions: int
    last: float
    bullet: str | None
    lesson: str
    """The bullet's text."""
    status: Status | None
    cured: bool
    """Whether the lesson says what to do instead."""


class Request(Struct, frozen=True):
    """Something that the owner said in several independent sessions."""

    project: str | None
    bullet: str
    lesson: str
    status: Status
    sessions: int


class Effect(Struct, frozen=True):
    """What came of a bullet that agents were given."""

    project: str | None
    bullet: str
    lesson: str
    before: Rate | None
    """None when there is no failure to count, as for most bullets that the user wrote."""
    since: Rate | None
    verdict: Verdict
    told: int
    """The sessions that were given it."""
    broken: int
    """Those of them in which its failure came anyway."""
    avoid: str
    """The words of a shell call that has only ever failed, if the failure has such words."""


class Facts:
    """Some projects' causes, sightings and deliveries, joined to their bullets."""

    def __init__(self, store: Store, project: str | None, spans: Sequence[Span]) -> None:
        self.origin = {span.id: span.origin for span in spans}
        by_project = defaultdict[str, list[Span]](list)
        for span in spans:
            by_project[span.project].append(span)
        self.timelines: dict[str | None, Timeline] = {None: Timeline(spans)}
        """By project. None, the project of a global bullet, has every session."""
        self.timelines |= {name: Timeline(theirs) for name, theirs in by_project.items()}
        self.causes = list(_causes(store, by_project))
        own = counts.reported(
            store,
            project,
            (key for cause in self.causes for key in cause.keys),
            (trigger for cause in self.causes for trigger in cause.triggers),
        )
        self.live = {b.id: b for b in own if b.status is not Status.RETIRED}
        self.keys = defaultdict[str, set[str]](set)
        """Each live bullet's lessons."""
        by_key: dict[str, Bullet] = {}
        by_trigger: dict[tuple[str | None, str], Bullet] = {}
        for bullet in own:
            if heir := self.live.get(bullet.merged_into or bullet.id):
                self.keys[heir.id].update(bullet.lessons)
                by_key |= dict.fromkeys(bullet.lessons, heir)
                if heir.author is not Author.BUILTIN:  # a model's bullet has a key of its own
                    by_trigger |= {(heir.project, trigger): heir for trigger in bullet.triggers}
        self.answers: dict[tuple[str, ...], Bullet] = {}
        self.avoid: dict[str, str] = {}
        for cause in self.causes:
            found = [by_key.get(key) for key in cause.keys]
            found += [by_trigger.get((cause.project, each)) for each in sorted(cause.triggers)]
            for bullet in filter(None, found):
                self.keys[bullet.id].update(cause.keys)
                self.avoid.setdefault(bullet.id, cause.avoid)
            if known := list(filter(None, found)):
                self.answers[cause.keys] = max(
                    known, key=lambda b: (b.status is Status.ACTIVE, _cures(cause, b))
                )
        self.deliveries = defaultdict[str, list[Delivery]](list)
        for each in counts.deliveries(store, project):
            if each.session in self.origin:
                self.deliveries[each.bullet].append(each)
        wanted = set[str]().union(*self.keys.values(), *(cause.keys for cause in self.causes))
        self.sightings = defaultdict[str, list[Sighting]](list)
        for each in counts.sightings(store, wanted, ROWS_A_LESSON):
            if each.session in self.origin:
                self.sightings[each.lesson].append(each)

    def calls(self, keys: Iterable[str], since: float = 0.0) -> list[Sighting]:
        """The sightings of some lessons, one for each call."""
        found = (each for key in keys for each in self.sightings.get(key, ()) if each.at >= since)
        return list({(each.session, each.last): each for each in found}.values())

    def independent(self, sessions: Iterable[str]) -> int:
        return len({self.origin[id] for id in sessions})

    def recurring(self, since: float) -> list[Recurring]:
        found = [
            Recurring(
                cause.project,
                cause.error,
                cause.commands,
                len(calls),
                self.independent(each.session for each in calls),
                max(each.at for each in calls),
                bullet and bullet.id,
                bullet.content if bullet else "",
                bullet and bullet.status,
                bool(bullet and _cures(cause, bullet)),
            )
            for cause in self.causes
            if (calls := self.calls(cause.keys, since))
            for bullet in [self.answers.get(cause.keys)]
        ]
        return sorted(found, key=lambda each: (-each.calls, -each.sessions, -each.last, each.error))

    def requests(self, since: float) -> list[Request]:
        found = [
            Request(bullet.project, id, bullet.content, bullet.status, times)
            for id, bullet in self.live.items()
            if bullet.section == Section.INSTRUCTIONS
            # Only the built-in Reflector's evidence has sightings, and so times.
            for said in [self.calls(self.keys[id], since)]
            for times in [self.independent(s.session for s in said) if since else bullet.support]
            if times > 1
        ]
        return sorted(found, key=lambda each: (-each.sessions, each.bullet))

    def effects(self) -> list[Effect]:
        found: list[Effect] = []
        for id, bullet in self.live.items():
            if not (given := self.deliveries.get(id)):
                continue
            timeline, seen = self.timelines.get(bullet.project), self.calls(self.keys[id])
            broken = self.independent(effects.broken(seen, given))
            pair = timeline.rates(seen, given) if timeline and seen else None
            if pair or broken:
                found.append(
                    Effect(
                        bullet.project,
                        id,
                        bullet.content,
                        *(pair or (None, None)),
                        verdict=effects.verdict(*pair) if pair else "too few",
                        told=self.independent(each.session for each in given),
                        broken=broken,
                        avoid=self.avoid.get(id, ""),
                    )
                )
        return sorted(found, key=lambda e: (-(e.before.hit if e.before else 0), e.bullet))


def _causes(store: Store, spans: Mapping[str, Sequence[Span]]) -> Iterator[Cause]:
    failing = counts.failing(store)
    due = [name for name in spans if name in failing and len({s.origin for s in spans[name]}) > 1]
    for names in batches(due, lambda name: len(spans[name]), SESSIONS_A_QUERY):
        with store.lock:
            rows = evidence.counted(store, names)
            known = sessions.sessions(store, {row.session for row in rows})
        own = {name: list[Evidence]() for name in names}
        for row in sorted(rows, key=attrgetter("at", "session", "events", "lesson")):
            own[known[row.session].project].append(row)
        for name in names:
            yield from causes(name, own[name], known)


def _cures(cause: Cause, bullet: Bullet) -> bool:
    """Only the built-in Reflector writes bullets that name a failure and no more."""
    return cause.cured or bullet.author is not Author.BUILTIN
