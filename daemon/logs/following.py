"""Which logs to read."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from ...adapters import discover
from ...store import evidence, sessions, sources
from ...store.sessions import Stored
from ...store.sources import Source
from ..memory import Memory


def followed(memory: Memory) -> list[Source]:
    """The sources that are followed: until the user names any, the agents' own logs."""
    known = sources.sources(memory.store)
    named = [each for each in known if each.attached or each.path in memory.also_follow]
    if named or memory.store.note("sources chosen", bool, False):
        return named
    by_path = {source.path: source for source in known}
    return [by_path.get(path, Source(path)) for path in found()]


def found() -> list[str]:
    """The folders in which this machine's agents keep their logs."""
    return [os.path.realpath(folder) for _, folder in discover.found()]


def name(
    memory: Memory, paths: Sequence[str], project: str = "", trusted: bool | None = None
) -> list[Source]:
    """Record what the user says about some sources. What is not said stays as it was."""
    store = memory.store
    with store.transaction():
        known = {source.path: source for source in sources.sources(store)}
        named: list[Source] = []
        for path in dict.fromkeys(map(os.path.realpath, paths)):
            old = known.get(path) or replace(source_of(path, known), path=path, attached=False)
            new = replace(
                old,
                project=memory.project(project) if project else old.project,
                trusted=old.trusted if trusted is None else trusted,
            )
            if new != old:
                _refile(memory, new)
            named.append(new)
        sources.put_sources(store, named)
    return named


def attach(memory: Memory, chosen: Sequence[Source], attached: bool = True) -> None:
    """Start or stop following sources."""
    with memory.store.transaction():
        sources.put_sources(memory.store, [replace(each, attached=attached) for each in chosen])
        memory.store.set_note("sources chosen", True)
    memory.wake("rescan")


def source_of(path: str, known: dict[str, Source]) -> Source:
    """The innermost source that holds a path."""
    folder = path
    while folder not in known and folder != (above := os.path.dirname(folder)):
        folder = above
    return known.get(folder, Source(path))


def _refile(memory: Memory, source: Source) -> None:
    """Learn a source's sessions again, now that their project or their user is another."""
    moved: list[Stored] = []
    for old in sessions.whole(memory.store, source.path):
        new = replace(old, project=source.project or old.project, owner=old.owner or source.trusted)
        if new != old:
            moved.append(replace(new, reflected=0, consulted=0))
    sessions.put_sessions(memory.store, moved)
    evidence.withdraw(memory.store, [session.id for session in moved])
    memory.store.touch(session.project for session in moved)
