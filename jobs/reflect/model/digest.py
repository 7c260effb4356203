"""Digests: what is new in a session.

That is the user's words, declined calls, the agent's notes to itself, and the failures that
cases.py chose. A run that failed its task also shows its other steps, as far as there is room.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

import msgspec
from msgspec import Struct

from ....playbook.clip import clip
from ....playbook.signature import error_lines, findings, signatures
from ....playbook.trace import Ending, Event, Kind, Trace, steps
from ...model.grounding import terms
from ..builtin.statements import OBJECTS, observe, typed
from .cases import Case

ROOM = 6500
"""The characters that a failed run may fill with events that merely might matter."""
BRIEFING = 7000
"""The width of a harness's rules. A batch shows them once."""
NARROWEST, WIDEST = 70, 600

_LABEL = 16
_DIAGNOSIS_REACH = 8
"""How many events after a failure the agent's words are still about it."""
_MEMORY = re.compile(r'path": ?"[^"]*(?:[/\\]memor(?:y|ies)[/\\][^"]*|MEMORY)\.md"')
_CHANGED = re.compile(r"^diff --git a/(\S+)", re.MULTILINE)
_SPACE = re.compile(r"[^\S\n]+")
_BREAK = re.compile(r" ?\n\s*")


class Pick(Struct, frozen=True):
    """An event to show."""

    event: Event
    width: int
    errors: tuple[str, ...] = ()
    """The signatures of what it complains of."""
    call: Event | None = None
    """On a result."""
    cases: tuple[Case, ...] = ()
    """On a failure that stands for others, and on what the agent said after it. One a cause."""

    @property
    def case(self) -> Case | None:
        """The first of them, whose count is shown."""
        return self.cases[0] if self.cases else None


def failure(event: Event) -> bool:
    """Whether a call failed, or the harness refused a reply."""
    return event.ending is Ending.FAILED or event.kind is Kind.REFUSAL


def digest(trace: Trace, cases: Sequence[Case] = ()) -> list[Pick]:
    """The events to show, in order. None when nothing new happened."""
    events = [e for e in trace.events if e.kind is not Kind.DELIVERY and (e.text or _stopped(e))]
    calls = {step.result.seq: step.call for step in steps(trace.events)}
    fresh = [event for event in events if event.seq > trace.done]
    widths: dict[int, int] = {}
    about: dict[int, tuple[Case, ...]] = {}

    def show(event: Event | None, width: int, case: Case | None = None) -> None:
        if event:
            widths[event.seq] = max(width, widths.get(event.seq, 0))
            if call := calls.get(event.seq):
                show(call, 200)
            if case:
                about[event.seq] = (*about.get(event.seq, ()), case)

    for case in cases:
        for shown in _around(case, trace, events):
            show(*shown)
    for shown in _said(trace, fresh):
        show(*shown)
    # An attempt at a task also shows whether the bullets that it was given helped.
    attempt = trace.session.outcome is not None or trace.session.agent == "train"
    told = attempt and any(event.kind is Kind.DELIVERY for event in trace.events)
    if not (fresh and (widths or told or trace.session.failed)):
        return []
    for event in opening(trace):
        show(event if event.text else None, 500 if trace.session.owner else BRIEFING)
    if trace.session.failed or not trace.session.owner:
        for kind, width in ((Kind.AGENT, 500), (Kind.CALL, 160), (Kind.RESULT, 240)):
            show(next((event for event in reversed(fresh) if event.kind is kind), None), width)
    if trace.session.failed:
        for event in filter(failure, fresh):
            show(event, 300)
        spent = sum(min(len(e.text), widths.get(e.seq, -_LABEL), WIDEST) + _LABEL for e in fresh)
        for event, width in _share(_spare(fresh, calls, widths), ROOM - spent):
            widths[event.seq] = max(width, widths.get(event.seq, 0))
    return [
        Pick(e, widths[e.seq], _errors(e, e.seq in about), calls.get(e.seq), about.get(e.seq, ()))
        for e in events
        if e.seq in widths
    ]


def opening(trace: Trace) -> list[Event]:
    """What the agent was told before it first acted."""
    told = (Kind.USER, Kind.INJECTED, Kind.DELIVERY)
    first = takewhile(lambda event: event.kind in told, trace.events)
    return [event for event in first if event.kind is not Kind.DELIVERY]


def excerpt(text: str, width: int, errors: tuple[str, ...] = ()) -> str:
    """A text on one line, so that nothing in it can pass for another event."""
    if len(text) > width:
        if errors:
            text, width = _around_errors(text, width), width * 2
        elif changed := _CHANGED.findall(text):
            text = f"(a diff of {', '.join(changed)})"
    if text.startswith(("{", "[")):
        with suppress(msgspec.DecodeError, RecursionError):
            text = msgspec.json.format(text, indent=-1).replace('\\"', "'").replace('"', "")
    text = clip(_BREAK.sub("\n", _SPACE.sub(" ", text)).strip(), width)
    return text.replace("\n[...]\n", " [...] ").replace("\n", "\\n")


def _around_errors(text: str, width: int) -> str:
    """The error lines, which may be anywhere, and then as much of the ends as fits."""
    found = [f"{message} ({rule})" for rule, message in findings(text)] or error_lines(text)
    lines = [clip(line, 240) for line in dict.fromkeys(found)]
    ends = clip(text, max(width - sum(map(len, lines)), width // 3))
    return "\n".join([ends, *(line for line in lines if line not in ends)])


def _stopped(event: Event) -> bool:
    return failure(event) or event.ending is Ending.DECLINED


def _errors(event: Event, is_case: bool) -> tuple[str, ...]:
    # A pipe hides the exit code of a failed command.
    masked = is_case and event.kind is Kind.RESULT
    return signatures(event.text) if failure(event) or masked else ()


def _around(
    case: Case, trace: Trace, events: list[Event]
) -> Iterator[tuple[Event | None, int, Case | None]]:
    """A failure, what the agent made of it, and the calls that followed."""
    cited = [event for event in events if event.seq in case.row.events]
    failed = next((event for event in cited if event.kind is not Kind.CALL), None)
    if not failed or failed.seq <= trace.done:
        return
    yield failed, 300 if case.others else 200, case
    place = bisect_left(events, failed.seq, key=lambda event: event.seq)
    if failed.kind is Kind.REFUSAL and place:
        yield events[place - 1], 240, None
    after = events[place + 1 : place + 1 + _DIAGNOSIS_REACH]
    for event in [event for event in after if event.kind is Kind.AGENT][: 1 + bool(case.others)]:
        yield event, 300, case
    retry = next((e for e in cited if e.kind is Kind.CALL and e.seq > failed.seq), None)
    following = [e for e in after if e.kind is Kind.CALL and (not retry or e.seq < retry.seq)]
    for call in (*following[: 2 if case.others else not retry], retry):
        yield call, 200, None


def _said(trace: Trace, fresh: list[Event]) -> Iterator[tuple[Event | None, int]]:
    """What the user said or declined once the agent had acted, lasting rules, and memory notes."""
    owner, first = trace.session.owner, {event.seq for event in opening(trace)}
    first -= {seq for row in observe(trace) if row.standing for seq in row.events}
    reply = None
    for event in fresh:
        if event.kind is Kind.AGENT:
            reply = event
        elif event.kind is Kind.USER and event.seq not in first:
            if not owner:
                yield from ((event, 300), (reply, 160 if trace.session.failed else 100))
            elif terms(said := typed(event.text)):
                yield from ((event, 900), (reply if OBJECTS.search(said) else None, 160))
        elif event.ending is Ending.DECLINED:
            yield event, 0
        elif event.kind is Kind.CALL and _remembers(event):
            yield event, 700


def _remembers(call: Event) -> bool:
    """Whether a call writes to the agent's own memory files."""
    writes = re.search(r"(?i)write|edit|create|replace", call.tool) and _MEMORY.search(call.text)
    return bool(writes) or call.tool == "save_memory"


def _spare(fresh: list[Event], calls: dict[int, Event], shown: dict[int, int]) -> list[Event]:
    """Calls tell what the agent did. Why a task failed may also lie in what it looked up."""
    return [
        event
        for event in fresh
        if event.seq not in shown or event.kind is Kind.CALL
        if event.kind is Kind.CALL
        or (event.kind is Kind.RESULT and not (event.seq in calls and calls[event.seq].shell))
    ]


def _share(events: list[Event], room: int) -> Iterator[tuple[Event, int]]:
    """Divide room evenly among the latest events. What short ones leave goes to the long."""
    count = max(room, 0) // (NARROWEST + _LABEL)
    chosen = sorted(events[max(len(events) - count, 0) :], key=lambda event: len(event.text))
    for place, event in enumerate(chosen):
        width = min(room // (len(chosen) - place) - _LABEL, WIDEST)
        room -= min(width, len(event.text)) + _LABEL
        yield event, width
