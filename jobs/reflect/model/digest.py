"""Digests: the little of a session that a model needs in order to learn from it.

Whatever teaches is always shown: the user's words, failures and declined calls, each with the
steps around it. The other events share what is left of the session's room.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

import msgspec
from msgspec import Struct

from ....playbook.clip import clip
from ....playbook.signature import error_lines, findings, signatures
from ....playbook.trace import Ending, Event, Kind, Trace, steps

ROOM, ROOM_IF_FAILED = 3000, 6500
"""The characters that a session may fill with events that merely might matter."""
BRIEFING = 7000
"""The width of a harness's rules. A batch shows them once."""
NARROWEST, WIDEST = 70, 600

_LABEL = 16
_CONTEXT = 3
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


def complaints(event: Event, call: Event | None) -> tuple[str, ...]:
    """The signatures of an event's errors. A pipe hides the exit code of a failed command."""
    ran = call and call.shell and event.ending is Ending.OK
    masked = call and ran and ("2>&1 |" in call.text or findings(event.text))
    return signatures(event.text) if failure(event) or masked else ()


def failure(event: Event) -> bool:
    """Whether a call failed, or the harness refused a reply."""
    return event.ending is Ending.FAILED or event.kind is Kind.REFUSAL


def digest(trace: Trace) -> list[Pick]:
    """The events to show, in order. None when nothing happened that could teach."""
    events = [e for e in trace.events if e.kind is not Kind.DELIVERY and (e.text or _stopped(e))]
    calls = {step.result.seq: step.call for step in steps(trace.events)}
    fresh = [event for event in events if event.seq > trace.done]
    errors = {event.seq: complaints(event, calls.get(event.seq)) for event in fresh}
    widths: dict[int, int] = {}

    def show(event: Event | None, width: int) -> None:
        if event:
            widths[event.seq] = max(width, widths.get(event.seq, 0))

    for event, width in _teaching(trace, events, calls, errors):
        show(event, width)
    told = any(event.kind is Kind.DELIVERY for event in trace.events)
    if not (fresh and (widths or told or trace.session.failed)):
        return []
    for event, width in _frame(trace, events, fresh):
        show(event, width)
        show(calls.get(event.seq), 160)
    spent = sum(min(len(e.text), widths[e.seq], WIDEST) + _LABEL for e in fresh if e.seq in widths)
    room = (ROOM_IF_FAILED if trace.session.failed else ROOM) - spent
    for event, width in _share(_spare(trace, fresh, calls, widths), room):
        show(event, width)
    return [
        Pick(event, widths[event.seq], errors.get(event.seq, ()), calls.get(event.seq))
        for event in events
        if event.seq in widths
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
            text, width = _around_errors(text, width), width * 3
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


def _teaching(
    trace: Trace, events: list[Event], calls: dict[int, Event], errors: dict[int, tuple[str, ...]]
) -> Iterator[tuple[Event | None, int]]:
    """The events that must be shown, and how widely."""
    by_kind = {kind: [e for e in events if e.kind is kind] for kind in (Kind.CALL, Kind.AGENT)}
    first = {event.seq for event in opening(trace)}
    owner = trace.session.owner
    met: set[tuple[str, ...] | str] = set()

    def near(event: Event, kind: Kind, step: int) -> Event | None:
        others = by_kind[kind]
        place = bisect_left(others, event.seq + (step > 0), key=lambda other: other.seq)
        place += step - (step > 0)
        return others[place] if 0 <= place < len(others) else None

    for event in events:
        if event.seq <= trace.done:
            continue
        call = calls.get(event.seq)
        if event.kind is Kind.USER and (owner or event.seq not in first):
            yield event, 700 if owner else 300
            yield (
                near(event, Kind.AGENT, -1),
                400 if owner else 160 if trace.session.failed else 100,
            )
        elif event.ending is Ending.DECLINED:
            yield from ((event, 0), (call, 200))
        elif failure(event) or errors[event.seq]:
            error = errors[event.seq] or event.text
            cause = call or near(event, Kind.AGENT, -1)
            if not event.text:  # such as a search that found nothing
                yield from ((event, 0), (cause, 100))
            elif error not in met:
                yield from ((event, 500), (cause, 240), (near(event, Kind.CALL, 1), 200))
                if failure(event) and call:
                    yield near(call, Kind.CALL, -1), 140
                    yield near(event, Kind.AGENT, 1), 300
            elif failure(event):
                yield from ((event, 500), (call, 100), (call and near(event, Kind.CALL, 1), 100))
            met.add(error)


def _frame(trace: Trace, events: list[Event], fresh: list[Event]) -> Iterator[tuple[Event, int]]:
    """How the session began, where it was resumed, and how it ended."""
    for event in opening(trace):
        if event.text:
            yield event, 200 if trace.session.owner else BRIEFING
    for event in events[: len(events) - len(fresh)][-_CONTEXT:]:
        yield event, 160
    for kind in (Kind.AGENT, Kind.RESULT):
        if last := next((event for event in reversed(fresh) if event.kind is kind), None):
            yield last, 500 if kind is Kind.AGENT else 240


def _spare(
    trace: Trace, fresh: list[Event], calls: dict[int, Event], shown: dict[int, int]
) -> list[Event]:
    """Calls tell what the agent did. Why a task failed may also lie in what it looked up."""
    if not trace.session.failed:
        return [event for event in fresh if event.kind is Kind.CALL and event.seq not in shown]
    return [
        event
        for event in fresh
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
