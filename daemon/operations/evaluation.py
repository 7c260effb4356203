"""What sleeptime would have done with the user's own logs."""

from msgspec.structs import replace

from ...playbook.refusal import Refusal
from ...store import scratch, sessions, sources
from ..learning import reflection
from ..learning.replay import Replay, Replayed, Sandbox
from ..logs import following, ingest
from ..memory import Memory
from . import operation
from .learning import sources_meant


@operation("admin")
def eval_(memory: Memory, paths: tuple[str, ...] = (), project: str = "") -> Replayed:
    """Replay logs in time order, learning only from the past. Nothing is stored or sent."""
    paths = paths or tuple(source.path for source in following.followed(memory))
    if not paths:
        raise Refusal("There are no logs to replay. Name a log file or a folder of them.")
    with scratch.opened(memory.store) as store:
        sandbox = Sandbox(memory, store)
        ingest.scan(sandbox, sources_meant(sandbox, paths, project, None))
        reflection.reflect(sandbox, idle_only=False)
        timeline = scratch.timeline(store)
        live = sessions.sessions(memory.store, (session.id for session in timeline))
        verdicts = {id: session.outcome for id, session in live.items() if session.judged}
        timeline = [replace(s, outcome=verdicts.get(s.id, s.outcome)) for s in timeline]
        skipped = [
            {"path": file.path, "reason": file.problem or "its project is excluded"}
            for file in sources.troubled(store)
        ]
        return replace(Replay(memory.settings).run(store, timeline), skipped=skipped)
