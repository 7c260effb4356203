"""Keeps apart the runs of different projects that have the same id.

Agents name their runs as they like. Two programs that both count from 1 must not teach each other.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ..playbook.evidence import lesson_key
from ..playbook.reading import Reading
from ..playbook.trace import Session
from ..store import sessions
from . import projects
from .memory import Memory


def kept_apart(memory: Memory, readings: Sequence[Reading]) -> Iterator[Reading]:
    """The readings, with a project's mark after each id that another project had first."""
    ids = {session.id for reading in readings for session in reading.sessions}
    stored = sessions.sessions(memory.store, ids).values()
    homes = {each.id: {each.project, each.place} for each in stored if each.events}
    for reading in readings:
        marks: dict[str, str] = {}
        for session in reading.sessions if reading.position.format == "chat" else ():
            names = _names(memory, session)
            if names and homes.setdefault(session.id, {*names}).isdisjoint(names):
                marks[session.id] = f"@{lesson_key(names[0])[:8]}"
        yield _marked(reading, marks) if marks else reading


def _names(memory: Memory, session: Session) -> list[str]:
    if session.project:
        return [memory.project(session.project)]
    places = projects.places_of(session.folder, session.remote)
    return places and [projects.project_of(places, memory.places), places[0]]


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
