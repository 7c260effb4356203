"""`eval`, and the lessons that agents were given and still broke."""

import os

from msgspec.structs import replace

from ...playbook.errors import UserError
from ...store import scratch, sessions, sources
from ...store.recurrences import Recurrence, recurrences
from ..ingest import following, scan
from ..learn.operations import sources_meant
from ..operation import operation
from ..reflect import reflection
from ..runtime import Runtime
from ..settings import Count
from .replay import Replay, Replayed, Sandbox


@operation("admin")
def eval_(runtime: Runtime, paths: tuple[str, ...] = (), project: str = "") -> Replayed:
    """Replay logs in time order, learning only from the past. Nothing is stored or sent."""
    # An agent makes some of its folders only when it first needs them.
    followed = (source.path for source in following.followed(runtime))
    paths = paths or tuple(filter(os.path.exists, followed))
    if not paths:
        raise UserError("There are no logs to replay. Name a log file or a folder of them.")
    with scratch.opened(runtime.store) as store:
        sandbox = Sandbox(runtime, store)
        scan.scan(sandbox, sources_meant(sandbox, paths, project, None))
        reflection.reflect(sandbox, idle_only=False)
        timeline = scratch.timeline(store)
        live = sessions.sessions(runtime.store, (session.id for session in timeline))
        verdicts = {id: session.outcome for id, session in live.items() if session.judged}
        timeline = [replace(s, outcome=verdicts.get(s.id, s.outcome)) for s in timeline]
        skipped = [
            {"path": file.path, "reason": file.problem or "its project is excluded"}
            for file in sources.troubled(store)
        ]
        return replace(Replay(runtime.settings).run(store, timeline), skipped=skipped)


@operation("admin")
def recurring(runtime: Runtime, project: str = "", limit: Count | None = None) -> list[Recurrence]:
    """The bullets whose error came again in sessions that had been given them."""
    return recurrences(runtime.store, runtime.project(project) if project else None, limit)
