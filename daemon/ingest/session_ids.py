"""Keeps apart the runs of different projects that have the same id.

Agents name their runs as they like. Two programs that both count from 1 must not teach each other.
"""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...playbook.evidence import lesson_key
from ...playbook.reading import Reading
from ...playbook.trace import Kind, Session
from ...store import sessions
from ...store.sources import File, Source
from .. import projects
from ..runtime import Runtime

Read = tuple[File, Source, Reading]


def kept_apart(runtime: Runtime, batch: Sequence[Read]) -> Iterator[Read]:
    """The readings, with a project's mark after each id that another project had first."""
    ids = {session.id for *_, reading in batch for session in reading.sessions}
    stored = sessions.sessions(runtime.store, ids)
    homes = {each.id: {each.project, each.place} for each in stored.values() if each.events}
    owned = {each.id for each in stored.values() if each.owner}
    for file, source, reading in batch:
        sent = not os.path.isabs(source.path)
        marks: dict[str, str] = {}
        for session in reading.sessions if reading.position.format == "chat" else ():
            goes_on = not sent and session.id in stored and stored[session.id].path == file.path
            names = [] if goes_on else _names(runtime, source, session)
            if names and homes.setdefault(session.id, {*names}).isdisjoint(names):
                marks[session.id] = f"@{lesson_key(names[0])[:8]}"
        reading = _marked(reading, marks) if marks else reading
        yield file, source, _disowned(reading, owned) if sent and owned else reading


def _names(runtime: Runtime, source: Source, session: Session) -> list[str]:
    if project := source.project or session.project:
        return [runtime.project(project)]
    places = projects.places_of(session.folder, session.remote)
    return places and [projects.project_of(places, runtime.places), places[0]]


def _disowned(reading: Reading, owned: set[str]) -> Reading:
    """Whoever can send a run must not get the owner's say by giving it the id of their session."""
    events = (
        replace(e, kind=Kind.INJECTED) if e.kind is Kind.USER and e.session in owned else e
        for e in reading.events
    )
    return replace(reading, events=tuple(events))


def _marked(reading: Reading, marks: dict[str, str]) -> Reading:
    return replace(
        reading,
        sessions=tuple(replace(s, id=s.id + marks.get(s.id, "")) for s in reading.sessions),
        events=tuple(
            replace(event, session=event.session + mark, key=event.key + mark)
            for event in reading.events
            for mark in [marks.get(event.session, "")]
        ),
    )
