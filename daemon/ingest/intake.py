"""Stores what the tailer has read, exactly once: positions commit together with their events."""

import os
import time
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from msgspec.structs import asdict, replace

from ...playbook.reading import Reading
from ...playbook.tombstone import FORGOTTEN
from ...playbook.trace import Ending, Event, Kind, Session
from ...store import evidence, forget, places, sessions, sources, visits
from ...store.places import Clone
from ...store.sessions import StoredSession, identity
from ...store.sources import File, Source
from .. import projects, scope
from ..runtime import Runtime
from ..settings import Settings
from . import rewinds
from .screening import Screening
from .session_ids import kept_apart

Keyed = tuple[int, Event]
"""An event with the hash of its key."""


class Intake:
    """One transaction's worth of readings."""

    def __init__(self, runtime: Runtime, lists: Settings) -> None:
        self._runtime, self._lists = runtime, lists
        self._now = time.time()
        self._filing = cache(partial(projects.filing, known=runtime.places))
        self._clones: list[Clone] = []
        self._package_of = cache(scope.package_of)
        self._sessions: dict[str, StoredSession] = {}
        self._copies: set[tuple[str, str]] = set()
        self._seen: dict[int, int] = {}
        self._fresh: list[tuple[int, int, int, Event]] = []

    def store(self, batch: Sequence[tuple[File, Source, Reading]]) -> int:
        """Store readings, each with its file as it was before, and count the new events."""
        store = self._runtime.store
        batch = list(kept_apart(self._runtime, batch))
        named = [session for *_, reading in batch for session in reading.sessions]
        keys = [[identity(event.key) for event in reading.events] for *_, reading in batch]
        with store.transaction():
            ids = {id for session in named for id in (session.id, session.parent)}
            before = sessions.sessions(store, ids)
            self._screening = Screening(self._runtime, self._lists, ids)
            self._sessions = dict(before)
            self._seen = sessions.seen(store, [key for each in keys for key in each])
            files = [self._take(*each, hashed) for each, hashed in zip(batch, keys, strict=True)]
            changed = [each for each in self._sessions.values() if each != before.get(each.id)]
            sessions.put_sessions(store, changed)
            visited = self._screening.new
            barred = forget.ban(store).found_in(["\n".join((v.folder, *v.places)) for v in visited])
            visits.add(store, (visit for at, visit in enumerate(visited) if at not in barred))
            barred = forget.ban(store).found_in([f"{c.place}\n{c.folder}" for c in self._clones])
            places.put_clones(store, (c for at, c in enumerate(self._clones) if at not in barred))
            store.touch((each.project for each in self._clones), ())
            sources.add_copies(store, self._copies)
            sessions.add_events(store, self._fresh, self._now)
            rewinds.apply(store, [event for *_, event in self._fresh])
            sources.put_files(store, {file.path: file for file in files}.values())
            judged = [s.id for s in changed if s.id in before and s.outcome != before[s.id].outcome]
            if judged:
                evidence.reconsider(store, evidence.lessons_of(store, judged))
        return len(self._fresh)

    def _take(self, file: File, source: Source, reading: Reading, keys: list[int]) -> File:
        events: dict[str, list[Keyed]] = {each.id: [] for each in reading.sessions}
        ban = forget.ban(self._runtime.store)
        barred = ban.found_in([event.text for event in reading.events] if ban.has_text else [])
        for key, event in zip(keys, reading.events, strict=True):
            events[event.session].append((key, event))
        blanked = {keys[place] for place in barred}
        withheld = set(file.withheld)
        for news in reading.sessions:
            session = self._updated(news, source, file.path)
            holding = ban.found_in([session.names, session.truth])
            if 0 in holding or (session.id in withheld and session.id not in self._sessions):
                withheld.add(session.id)
                continue
            old = self._sessions.get(session.id)
            was_open = old and old.events and not old.place and not self._screening.withholds(old)
            self._screening.start(session, self._sessions.get(session.parent))
            if session.id in withheld or self._screening.withholds(session):
                # Just enough is kept to know the session's later lines for what they are.
                withheld.add(session.id)
                if was_open:
                    session = sessions.unread(self._runtime.store, session)  # its folder came late
                self._sessions[session.id] = replace(session, truth="", task="")
            else:
                if session.path != file.path:
                    self._copies.add((session.id, file.path))
                own = events[session.id]
                allowed = self._allowed(session, own)
                kept = [(k, replace(e, text=FORGOTTEN) if k in blanked else e) for k, e in allowed]
                session = self._extended(session, kept)
                if stopped := len(allowed) < len(own):
                    withheld.add(session.id)
                forgotten = stopped or 1 in holding or (own and not session.events)
                self._sessions[session.id] = replace(session, truth="") if forgotten else session
        return replace(
            file, **asdict(reading.position), source=source.path, withheld=tuple(sorted(withheld))
        )

    def _updated(self, news: Session, source: Source, path: str) -> StoredSession:
        old = self._sessions.get(news.id) or StoredSession(news.id, path=path)
        told = {name: value for name, value in asdict(news).items() if value or name == "outcome"}
        if news.outcome is None or old.judged:
            del told["outcome"]
        if old.folder:
            told.pop("folder", None)  # an agent that changes folder is still in its project
        named = told.pop("project", "")
        session = replace(old, **told | {"owner": old.owner or news.owner or source.trusted})
        parent = self._sessions.get(session.parent)
        if not old.events or not (old.place or old.reflected or not news.folder):
            filed = self._filing(session.folder, session.remote)
            if project := source.project or named:
                project = self._runtime.project(project)
            elif filed.place:
                project = filed.project
            elif old.project or parent:
                project = parent.project if parent else old.project
            else:
                home = Path(source.path)
                project = self._runtime.project(str(home.parent if path == source.path else home))
            session = replace(session, project=project, place=filed.place)
            if (
                filed.clone
                and os.path.isabs(source.path)
                and not self._screening.withholds(session)
            ):
                self._clones.append(Clone(filed.clone, filed.place, project, filed.top, self._now))
            session = replace(session, package=self._package_of(session.folder))
        listing = self._screening.listing
        if parent and not old.events and listing(parent) > listing(session):
            # A subagent or a fork knows what its session knew, in whatever folder it starts.
            filing = ("folder", "remote", "project", "place", "package")
            session = replace(session, **{name: getattr(parent, name) for name in filing})
        if not old.events or session.task != old.task:
            root = f"task {session.task}" if session.task else session.parent or session.id
            session = replace(session, origin=parent.origin if parent else str(identity(root)))
        return requeued(old, session)

    def _allowed(self, session: StoredSession, events: list[Keyed]) -> list[Keyed]:
        """A session's events, up to the first new one in an excluded folder."""
        new = [at for at, (key, _) in enumerate(events) if key not in self._seen]
        count = self._screening.follow(session, [events[at][1] for at in new])
        return events[: new[count]] if count < len(new) else events

    def _extended(self, session: StoredSession, events: list[Keyed]) -> StoredSession:
        origin, seq = int(session.origin), session.events
        fresh: list[Event] = []
        for key, event in events:
            if key not in self._seen:
                self._seen[key] = origin
                seq += 1
                self._fresh.append((key, origin, seq, event))
                fresh.append(event)
            elif not seq and self._seen[key]:
                origin = self._seen[key]  # it opens with another session's history: a fork
        session = replace(session, origin=str(origin))
        if not fresh:
            return session
        # A log from a clock that runs ahead must still go idle.
        times = [min(event.at or self._now, self._now) for event in fresh]
        return replace(
            session,
            started=session.started or min(times),
            ended=max(session.ended, *times),
            events=seq,
            calls=session.calls + sum(event.kind is Kind.CALL for event in fresh),
            failures=session.failures + sum(event.ending is Ending.FAILED for event in fresh),
        )


def requeued(old: StoredSession, new: StoredSession) -> StoredSession:
    """A model that saw a run before it failed, or without the reason, must see it again."""
    again = new.failed and (not old.failed or new.truth != old.truth)
    return replace(new, consulted=0) if again else new
