"""Keeps apart the runs of different projects or users that have the same id.

Agents name their runs as they like. Two programs that both count from 1 must not teach each other.
"""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...playbook.bullet import ID
from ...playbook.errors import UserError
from ...playbook.evidence import lesson_key
from ...playbook.reading import Reading
from ...playbook.trace import Kind, Session, user_key
from ...store import bullets, sessions
from ...store.sessions import StoredSession
from ...store.sources import File, Source
from .. import projects
from ..runtime import Runtime

Read = tuple[File, Source, Reading]


class _Home(NamedTuple):
    """Whose an id is."""

    names: Sequence[str]
    """The project, then the place if that is known."""
    user: str
    confined: bool
    settled: bool
    """False for an outcome that came before its run, and so may not know the project."""


def stored_session(runtime: Runtime, project: str, id: str, user: str = "") -> StoredSession | None:
    """The session that a project's agent knows by an id, whatever mark it was stored with."""
    found = sessions.namesakes(runtime.store, project, id) if id else []
    found = [each for each in found if not user or each.user in ("", user_key(user))]
    if len({each.user for each in found} - {""}) > 1:
        raise UserError("Several users have a session with this id. Give the `user` too.")
    return found[0] if found else None


def kept_apart(runtime: Runtime, batch: Sequence[Read]) -> Iterator[Read]:
    """The readings, with a mark after each id that another project or user had first."""
    claims = _Claims(
        runtime, {id for *_, r in batch for s in r.sessions for id in (s.id, s.parent)}
    )
    owned = {id for id, each in claims.stored.items() if each.owner}
    for file, source, reading in batch:
        sent = not os.path.isabs(source.path)
        ids: dict[str, str] = {}
        for session in reading.sessions if sent or reading.position.format == "chat" else ():
            old = claims.stored.get(session.id)
            goes_on = not sent and old and old.path == file.path
            if names := [] if goes_on else _names(runtime, source, session):
                for id in filter(None, (session.id, session.parent)):
                    ids[id] = claims.claim(id, names, session)
        if any(old != new for old, new in ids.items()):
            reading = _renamed(reading, ids)
        if any(session.confined for session in reading.sessions):
            reading = _without_foreign_bullets(runtime, reading)
        yield file, source, _disowned(reading, owned) if sent and owned else reading


class _Claims:
    """Who has each id, in the store and in the batch so far."""

    def __init__(self, runtime: Runtime, ids: set[str]) -> None:
        self._store = runtime.store
        self._homes: dict[str, _Home] = {}
        self.stored: dict[str, StoredSession] = {}
        self._load(ids)

    def claim(self, id: str, names: Sequence[str], session: Session) -> str:
        """The id if it is free or the session's own, and otherwise a marked one that is."""
        while home := self._homes.get(id):
            # A limited token chooses its folder freely, so only its project counts.
            known = 1 if home.confined or session.confined else 2
            foreign = set(home.names[:known]).isdisjoint(names[:known])
            if foreign and (home.settled or _is_settled(session)):
                id += f"@{lesson_key(names[0])[:8]}"
            elif home.user and session.user and home.user != session.user:
                id += f"@{lesson_key(names[0], session.user)[:8]}"
            else:
                break
            if id not in self._homes:
                self._load({id})
        if not (home and home.settled):
            home = _Home(names, "", session.confined, settled=True)
        self._homes[id] = home._replace(user=home.user or session.user)
        return id

    def _load(self, ids: set[str]) -> None:
        for id, each in sessions.sessions(self._store, ids).items():
            self.stored[id] = each
            settled = bool(each.events) or _is_settled(each)
            self._homes[id] = _Home((each.project, each.place), each.user, each.confined, settled)


def _is_settled(session: Session) -> bool:
    return session.confined or bool(session.user)


def _names(runtime: Runtime, source: Source, session: Session) -> list[str]:
    if project := source.project or session.project:
        return [runtime.project(project)]
    filed = projects.filing(session.folder, session.remote, runtime.places)
    return [filed.project, filed.place] if filed.place else []


def _disowned(reading: Reading, owned: set[str]) -> Reading:
    """Whoever can send a run must not get the owner's say by giving it the id of their session."""
    events = (
        replace(e, kind=Kind.INJECTED) if e.kind is Kind.USER and e.session in owned else e
        for e in reading.events
    )
    return replace(reading, events=tuple(events))


def _without_foreign_bullets(runtime: Runtime, reading: Reading) -> Reading:
    """A run that cites a bullet votes on it, and has a model read it."""
    cited = {id for event in reading.events for id in ID.findall(event.text)}
    if not cited:
        return reading
    homes = {id: each.project for id, each in bullets.by_id(runtime.store, cited).items()}
    own = {session.id: session.project for session in reading.sessions}

    def cleared(text: str, project: str) -> str:
        return ID.sub(lambda found: found[0] if homes.get(found[0]) == project else "", text)

    events = (replace(e, text=cleared(e.text, own[e.session])) for e in reading.events)
    return replace(reading, events=tuple(events))


def _renamed(reading: Reading, ids: dict[str, str]) -> Reading:
    return replace(
        reading,
        sessions=tuple(
            replace(each, id=ids.get(each.id, each.id), parent=ids.get(each.parent, each.parent))
            for each in reading.sessions
        ),
        events=tuple(
            replace(event, session=id, key=event.key + id.removeprefix(event.session))
            for event in reading.events
            for id in [ids.get(event.session, event.session)]
        ),
    )
