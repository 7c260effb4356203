"""The loop. `learn` runs it once, and the daemon runs each part when it is due."""

import math
import time
from collections.abc import Sequence

from ..playbook.delta import Delta
from ..store import copies, sessions
from ..store.sources import Source
from .forget import forgetting
from .kernel import documents, keeping
from .learning import curation, refining, reflection
from .llm import consult
from .logs import ingest, spool
from .memory import Memory


def learn(memory: Memory, sources: Sequence[Source], cluster: str = "") -> list[Delta]:
    """Ingest, reflect, curate and publish."""
    ingest.scan(memory, sources, cluster)
    spool.drain(memory)
    deltas = sleep(memory, idle_only=False)
    deltas += consult.consult(memory, asked=True)
    keeping.recap(memory)
    keeping.consult(memory, asked=True)
    documents.refresh(memory)
    expire(memory)
    refining.when_due(memory)
    return deltas


def sleep(memory: Memory, *, idle_only: bool = True) -> list[Delta]:
    """Turn the events that wait into bullets."""
    try:
        reflection.reflect(memory, idle_only=idle_only)
    finally:
        deltas = curation.curate(memory)
    return deltas


def nightly(memory: Memory, due: float = math.inf) -> None:
    """Housekeeping. When it is late, it expires only what it would have when it was `due`."""
    expire(memory, due)
    with memory.alone(forgetting.COPIES), memory.job("backup"):
        copies.back_up(memory.store, "nightly")
    refining.nightly(memory)


def expire(memory: Memory, latest: float = math.inf) -> None:
    """Drop the events that are past their retention."""
    with memory.job("expire"):
        now = min(time.time(), latest)
        sessions.expire(memory.store, now - memory.settings.retention_days * 86400)
