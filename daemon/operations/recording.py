"""Runs that agents hand in themselves."""

from typing import Any

from msgspec import Struct

from ..logs import spool
from ..logs.spool import Run
from ..memory import Memory
from . import operation


class Received(Struct, frozen=True):
    """What is now on the daemon's disk. It will be learned from once its session is idle."""

    events: int
    """Also those that were known already, which stay single."""


@operation("write")
def record(memory: Memory, runs: list[Run]) -> Received:
    """Record runs, or their outcomes. Sending one again doubles nothing."""
    return Received(spool.receive_runs(memory, runs))


@operation("write")
def traces(memory: Memory, spans: list[dict[str, Any]]) -> Received:
    """Record OpenTelemetry spans, given as OTLP's `resourceSpans`."""
    return Received(spool.receive_spans(memory, spans))
