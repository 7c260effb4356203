"""Follows sessions from folder to folder, and says how much of each may be stored."""

from collections.abc import Iterable, Sequence
from functools import cache

from msgspec.structs import replace

from ...client.repository import address
from ...playbook.trace import Event
from ...store import visits
from ...store.sessions import StoredSession
from ...store.visits import Visit
from .. import privacy
from ..runtime import Runtime
from ..settings import Settings
from . import call_paths


class Screening:
    """The privacy lists, applied to some sessions."""

    def __init__(self, runtime: Runtime, lists: Settings, ids: Iterable[str]) -> None:
        self._excluded = privacy.with_history(runtime, lists.exclude)
        self._local = privacy.with_history(runtime, lists.local_only)
        self._visits = visits.of_sessions(runtime.store, ids)
        self._seen = {(v.session, v.folder) for own in self._visits.values() for v in own}
        self._places_of = cache(privacy.places_of)
        self.new: list[Visit] = []
        """What the caller must store."""

    def listing(self, session: StoredSession) -> tuple[bool, bool]:
        """Whether a session is excluded, and whether it is local-only, by where it started."""
        return self._covers(self._excluded, session, 0), self._covers(self._local, session, 0)

    def withholds(self, session: StoredSession) -> bool:
        """Whether a session is, or has ever been, in an excluded folder."""
        return self._covers(self._excluded, session)

    def start(self, session: StoredSession, parent: StoredSession | None) -> None:
        """Note where a session started. A new subagent or fork knows what its parent has seen."""
        if session.folder or session.remote:
            places = (*self._places_of(session.folder), session.place, address(session.remote))
            self._add(Visit(session.id, session.folder, tuple(dict.fromkeys(filter(None, places)))))
        for visit in self._visits[parent.id] if parent and not session.events else ():
            if any(m.covers("", visit.folder, visit.places) for m in (self._excluded, self._local)):
                self._add(replace(visit, session=session.id, seq=1))

    def follow(self, session: StoredSession, events: Sequence[Event]) -> int:
        """Note where a session's new events go, and count those before an excluded folder.

        From there on, anything that the agent says may repeat what it saw.
        """
        own = self._visits[session.id]
        last = (own[-1].folder if own else "") or session.folder
        lists = [each for each in (self._excluded, self._local) if each.entries]
        for count, event in enumerate(events):
            folders = list(call_paths.entered(event, session.folder, last))
            paths = call_paths.named(event, [session.folder, *folders]) if lists else ()
            last = folders[-1] if folders else last
            # Of the paths that are only named there are too many to keep all.
            listed = [path for path in paths if any(each.holds(path) for each in lists)]
            for folder in (*folders, *listed):
                if (session.id, folder) not in self._seen:
                    places = tuple(self._places_of(folder))
                    self._add(Visit(session.id, folder, places, session.events + count + 1))
                    if self._excluded.covers("", folder, places):
                        return count
        return len(events)

    def _covers(
        self, matcher: privacy.Matcher, session: StoredSession, seq: int | None = None
    ) -> bool:
        return matcher.covers(session.project, session.folder, [session.place]) or any(
            matcher.covers("", visit.folder, visit.places)
            for visit in self._visits[session.id]
            if seq in (None, visit.seq)
        )

    def _add(self, visit: Visit) -> None:
        if (visit.session, visit.folder) not in self._seen:
            self._seen.add((visit.session, visit.folder))
            self._visits[visit.session].append(visit)
            self.new.append(visit)
