"""OpenTelemetry spans in the GenAI and OpenInference conventions.

A call is told by its own span, and again in the history of every later model span. Its own span
knows whether it failed, so the history is believed only where that span is missing or blank.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from ...playbook.trace import Ending, Event, Kind, Session, steps
from ..adapter import Adapter, Log, Record
from ..entry import Entry
from ..fields import decoded, digest, first, is_random, mappings, remember, string
from . import runs
from .messages import add_message
from .results import add_result
from .spans import Span, numbered, spans

SESSIONS = ("gen_ai.conversation.id", "session.id")
TOOLS = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
CALL_IDS = ("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id")
ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "input.value",
    "gcp.vertex.agent.tool_call_args",
    "ai.toolCall.args",
    "traceloop.entity.input",
    "tool_arguments",
)
RESULTS = (
    "gen_ai.tool.call.result",
    "output.value",
    "gcp.vertex.agent.tool_response",
    "ai.toolCall.result",
    "traceloop.entity.output",
    "tool_response",
)
RECENT = 512
"""How many traces, sessions and calls a log's state remembers."""


def sniff(record: Record) -> bool:
    """Any record that holds a span."""
    return next(spans(record), None) is not None


def parse(record: Record, log: Log) -> Iterator[Session | Event]:
    """The events of a batch of spans, in the order in which the spans ended."""
    batch = sorted(spans(record), key=lambda span: span.end or 0)
    named = {span.trace: name for span in batch if (name := _conversation(span))}
    traces: dict[str, str] = log.state.setdefault("traces", {})
    known: dict[str, dict[str, bool]] = log.state.setdefault("sessions", {})
    for span in batch:
        conversation = _conversation(span) or named.get(span.trace, "")
        session = traces.get(span.trace) or conversation or span.trace
        if not session:
            continue
        seen = known.get(session, {})
        read = _tool if _is_tool(span) else _model
        events = list(read(span, session, seen, log.state.setdefault("asked", {})))
        if events:
            remember(traces, span.trace, session, RECENT)
            remember(known, session, seen, RECENT)
        if session in known or "sleeptime.outcome" in span.attributes:
            # Children may have been stored before their root came to name the conversation.
            parent = conversation if conversation != session else ""
            yield replace(_describe(span, session), agent="otel", parent=parent)
        yield from events


def _conversation(span: Span) -> str:
    return string(first(span.attributes, *SESSIONS))


def _describe(span: Span, session: str) -> Session:
    names = ("project", "cwd", "task_id", "outcome", "truth")
    fields = {name: span.attributes.get(f"sleeptime.{name}") for name in names}
    fields["user"] = first(span.attributes, "sleeptime.user", "user.id", "enduser.id")
    service = string(span.attributes.get("service.name"))
    if not fields["project"] and not fields["cwd"] and not service.startswith("unknown_service"):
        fields["project"] = service
    return runs.describe(session, fields)


def _is_tool(span: Span) -> bool:
    kind = first(span.attributes, "openinference.span.kind", "traceloop.span.kind")
    operation = span.attributes.get("gen_ai.operation.name")
    if kind or operation:
        return string(kind).lower() == "tool" or operation == "execute_tool"
    return first(span.attributes, "gen_ai.tool.name", "ai.toolCall.name") is not None


def _tool(span: Span, session: str, seen: dict[str, bool], asked: dict[str, Any]) -> list[Event]:
    call, arguments = string(first(span.attributes, *CALL_IDS)), first(span.attributes, *ARGUMENTS)
    if arguments is None and (name := digest(session, call)) in asked:
        asked[name] = "failed" if span.failed else "ran"
        return []
    seen["tools"] = True
    entry = Entry(session, digest(span.trace, span.id), span.start)
    tool = string(first(span.attributes, *TOOLS)) or span.name.removeprefix("execute_tool ")
    entry.call(call or span.id, tool, arguments)
    entry.at = span.end
    flags = {"error": span.error or True} if span.failed else {}
    add_result(entry, call or span.id, first(span.attributes, *RESULTS), flags)
    asking, *deliveries, result = entry.events
    if not call:
        return entry.events
    return [*_keyed(asking, result, _mark(asking, result), 1), *deliveries]


def _mark(call: Event, result: Event) -> str:
    """What a call's own span and a model's history agree on, in whichever batches they come."""
    if is_random(call.call):
        return call.call
    return digest(call.session, call.call, call.text, result.text)


def _keyed(call: Event, result: Event, mark: str, count: int) -> list[Event]:
    key = digest(mark, count)
    return [replace(call, key=f"{key}#0"), replace(result, key=f"{key}#1")]


def _model(
    span: Span, session: str, seen: dict[str, bool], asked: dict[str, Any]
) -> Iterator[Event]:
    entry = Entry(session, "", span.end)
    for message in _messages(span.attributes):
        add_message(entry, message)
    answered = {step.result.key: step.call for step in steps(entry.events)}
    unanswered = {e.key for e in entry.events if e.kind is Kind.CALL}
    unanswered -= {call.key for call in answered.values()}
    count: Counter[str] = Counter()
    for event in entry.events:
        if event.key in unanswered and event.call:
            name = digest(session, event.call)
            remember(asked, name, asked.get(name, ""), RECENT)
        elif call := answered.get(event.key):
            status = asked.get(digest(session, call.call))
            count[mark := _mark(call, event)] += 1
            if status or not seen.get("tools"):
                ending = Ending.FAILED if status == "failed" else event.ending
                yield from _keyed(call, replace(event, ending=ending), mark, count[mark])
        elif event.kind not in (Kind.CALL, Kind.RESULT):
            mark = digest(session, event.kind, event.text)
            count[mark] += 1
            # Some frameworks hand a tool's output back in the user's role.
            relayed = event.kind is Kind.USER and event.text.startswith("Observation:")
            kind = Kind.INJECTED if relayed else event.kind
            yield replace(event, key=digest(mark, count[mark]), kind=kind)


def _messages(attributes: Record) -> Iterator[Record]:
    """What a model was sent and what it answered, as chat messages."""
    yield {"role": "system", "content": decoded(attributes.get("gen_ai.system_instructions"))}
    for whole, old, inference, role in (
        ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "user"),
        ("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages", "assistant"),
    ):
        messages = mappings(decoded(first(attributes, whole, old)))
        spread = numbered(attributes, inference) or numbered(attributes, old)
        for message in messages or map(_gathered, spread):
            yield {"role": role} | message


def _gathered(spread: Record) -> Record:
    """A message from the attributes that it was spread over."""
    message = {name.removeprefix("message."): value for name, value in spread.items()}
    parts = [part.get("message_content.text") for part in numbered(message, "contents")]
    calls = [
        {name.rpartition(".")[2]: value for name, value in call.items()}
        for call in numbered(message, "tool_calls")
    ]
    return message | {"content": message.get("content") or parts or None, "tool_calls": calls}


adapter = Adapter("otel", sniff, parse)
