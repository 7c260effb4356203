"""The steps of loop.py, each run once and in order."""

from collections.abc import Sequence

from ...playbook.delta import Delta
from ...store.sources import Source
from ..compact import compaction
from ..context import indexing, upkeep
from ..ingest import scan, spool
from ..ingest.retention import expire
from ..reflect import with_model
from ..reflect.reflection import reflect_and_curate
from ..runtime import Runtime


def learn(runtime: Runtime, sources: Sequence[Source], cluster: str = "") -> list[Delta]:
    """Ingest, reflect, curate and publish."""
    scan.scan(runtime, sources, cluster)
    spool.drain(runtime)
    deltas = reflect_and_curate(runtime, idle_only=False)
    deltas += with_model.reflect_with_model(runtime, asked=True)
    upkeep.recap(runtime)
    upkeep.update_with_model(runtime, asked=True)
    indexing.refresh(runtime)
    expire(runtime)
    compaction.when_due(runtime)
    return deltas
