"""Which logs to read."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from ...adapters.tailer import discover
from ...store import evidence, sessions, sources
from ...store.sessions import StoredSession
from ...store.sources import Source
from ..runtime import Runtime
from ..wakeups import Wakeup

NONE_FOUND = "Found no agent's logs in the usual places. Name a log file or a folder of them."


def followed(runtime: Runtime) -> list[Source]:
    """The sources that are followed: until the user names any, the agents' own logs."""
    known = sources.sources(runtime.store)
    named = [each for each in known if each.attached or each.path in temporary(runtime)]
    if named or runtime.store.state().sources_chosen:
        return named
    by_path = {source.path: source for source in known}
    return [by_path.get(path, Source(path)) for path in found()]


def temporary(runtime: Runtime) -> set[str]:
    """The paths that `sleeptime run` was given, which it follows without their being attached."""
    return runtime.state(_no_paths)


def _no_paths(_: Runtime) -> set[str]:
    return set()


def found() -> list[str]:
    """The folders in which this machine's agents keep their logs."""
    return [os.path.realpath(folder) for _, folder in discover.found()]


def name(
    runtime: Runtime, paths: Sequence[str], project: str = "", trusted: bool | None = None
) -> list[Source]:
    """Record what the user says about some sources. What is not said stays as it was."""
    store = runtime.store
    with store.transaction():
        known = {source.path: source for source in sources.sources(store)}
        named: list[Source] = []
        for path in dict.fromkeys(map(os.path.realpath, paths)):
            old = known.get(path) or replace(source_of(path, known), path=path, attached=False)
            new = replace(
                old,
                project=runtime.project(project) if project else old.project,
                trusted=old.trusted if trusted is None else trusted,
            )
            if new != old:
                _refile(runtime, new)
            named.append(new)
        sources.put_sources(store, named)
    return named


def attach(runtime: Runtime, chosen: Sequence[Source], attached: bool = True) -> None:
    """Start or stop following sources."""
    with runtime.store.transaction():
        sources.put_sources(runtime.store, [replace(each, attached=attached) for each in chosen])
        runtime.store.set_state(sources_chosen=True)
    runtime.announce(Wakeup.SOURCES_CHANGED)


def source_of(path: str, known: dict[str, Source]) -> Source:
    """The innermost source that holds a path."""
    folder = path
    while folder not in known and folder != (above := os.path.dirname(folder)):
        folder = above
    return known.get(folder, Source(path))


def _refile(runtime: Runtime, source: Source) -> None:
    """Learn a source's sessions again, now that their project or their user is another."""
    moved: list[StoredSession] = []
    for old in sessions.whole(runtime.store, source.path):
        new = replace(old, project=source.project or old.project, owner=old.owner or source.trusted)
        if new != old:
            moved.append(replace(new, reflected=0, consulted=0))
    sessions.put_sessions(runtime.store, moved)
    evidence.withdraw(runtime.store, [session.id for session in moved])
    runtime.store.touch(session.project for session in moved)
