"""Runs the built-in Reflector and the voting rules over a batch of traces."""

from collections.abc import Iterable, Mapping, Sequence

from ...playbook.bullet import ID, Bullet
from ...playbook.evidence import Evidence, FailedCall, Reflection, Vote
from ...playbook.trace import Ending, Kind, Trace
from .builtin.causes import causes
from .builtin.observe import reflect
from .builtin.votes import votes


def mentioned(traces: Iterable[Trace]) -> set[str]:
    """The ids of the bullets that were delivered or cited."""
    return {
        id
        for trace in traces
        for event in trace.events
        if event.kind in (Kind.DELIVERY, Kind.AGENT) and "st-" in event.text
        for id in ID.findall(event.text)
    }


def failures(trace: Trace) -> list[FailedCall]:
    """The calls after `trace.done` that failed."""
    return [
        FailedCall(trace.session.id, event.seq, _error(event.text), event.at or 0.0)
        for event in trace.events
        if event.ending is Ending.FAILED and event.seq > trace.done
    ]


def reflect_on(
    batch: tuple[Sequence[Trace], Mapping[str, Bullet]],
) -> tuple[Reflection, dict[str, int]]:
    """What some traces teach, and the last event seen of each."""
    traces, bullets = batch
    evidence: list[Evidence] = []
    cast: list[Vote] = []
    failed: list[FailedCall] = []
    marks: dict[str, int] = {}
    for trace in traces:
        # A log copied from another installation may use our ids for other bullets.
        ours = {
            id: bullets[id]
            for id in mentioned([trace]) & bullets.keys()
            if bullets[id].project in (None, trace.session.project)
        }
        evidence += reflect(trace, ours)
        cast += votes(trace, ours)
        failed += failures(trace)
        marks[trace.session.id] = trace.events[-1].seq if trace.events else trace.done
    return Reflection(tuple(evidence), tuple(cast), tuple(failed)), marks


def _error(output: str) -> str:
    return next((cause.key for cause in causes(output, (), failed=True)), "")
