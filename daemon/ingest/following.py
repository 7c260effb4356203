"""Which logs to read."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from ...adapters.tailer import discover
from ...store import evidence, sessions, sources
from ...store.moves import Move
from ...store.sources import Source
from ..project import refiling
from ..project.refiling import Refiled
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
        if project:
            file_under(runtime, paths, project)
        named = _sources(runtime, paths)
        if trusted is not None:
            for source in named:
                if trusted and not source.trusted:
                    _trust(runtime, source)
            named = [replace(source, trusted=trusted) for source in named]
        sources.put_sources(store, named)
    return named


def file_under(runtime: Runtime, paths: Sequence[str], project: str) -> Refiled:
    """Give sources a project, and move the sessions that have been read from them."""
    store, new = runtime.store, runtime.project(project)
    with store.transaction():
        changed = [each for each in _sources(runtime, paths) if each.project != new]
        sources.put_sources(store, changed)
        read = {s.id: s for each in changed for s in sessions.of_source(store, each.path)}
        given = [Move("source", each.path, each.project, new) for each in changed]
        done = refiling.refile(runtime, ((each, new) for each in read.values()), given)
        sources.put_sources(store, [replace(each, project=new) for each in changed])
    return done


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


def _sources(runtime: Runtime, paths: Sequence[str]) -> list[Source]:
    known = {source.path: source for source in sources.sources(runtime.store)}
    return [
        known.get(path) or replace(source_of(path, known), path=path, attached=False)
        for path in dict.fromkeys(map(os.path.realpath, paths))
    ]


def _trust(runtime: Runtime, source: Source) -> None:
    """Learn a source's sessions again, now that their user is the owner."""
    own = sessions.of_source(runtime.store, source.path, whole=True)
    again = [replace(s, owner=True, reflected=0, consulted=0) for s in own if not s.owner]
    sessions.put_sessions(runtime.store, again)
    evidence.withdraw(runtime.store, [session.id for session in again])
