"""Spans out of their containers: OTLP JSON, Tempo's and Jaeger's exports, and flat records."""

from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..adapter import Record
from ..fields import decoded, first, listed, mapping, mappings, moment, string

TRACE_IDS = ("traceId", "traceID", "trace_id", "context.trace_id")
SPAN_IDS = ("spanId", "spanID", "span_id", "context.span_id")


@dataclass(frozen=True)
class Span:
    """One span, with its resource's attributes under its own."""

    trace: str
    id: str
    name: str
    start: float | None
    end: float | None
    failed: bool
    error: str
    attributes: Record


def spans(record: Record) -> Iterator[Span]:
    """Every span in a record."""
    for batch in mappings(first(record, "resourceSpans", "resource_spans", "batches")):
        resource = _attributes(mapping(batch.get("resource")).get("attributes"))
        scopes = first(batch, "scopeSpans", "scope_spans", "instrumentationLibrarySpans")
        for scope in mappings(scopes):
            yield from (_span(span, resource) for span in mappings(scope.get("spans")))
    for trace in [record, *mappings(record.get("data"))]:
        for span in [trace, *mappings(trace.get("spans"))]:
            ids = span | mapping(span.get("context"))
            if first(ids, *TRACE_IDS) and first(ids, *SPAN_IDS):
                process = mapping(
                    mapping(trace.get("processes")).get(string(span.get("processID")))
                )
                resource = _attributes(mapping(span.get("resource")).get("attributes"))
                if "attributes" in span or "tags" in span:
                    yield _span(ids, {"service.name": process.get("serviceName")} | resource)


def _span(span: Record, resource: Record) -> Span:
    attributes = resource | _attributes(first(span, "attributes", "tags"))
    status = mapping(span.get("status"))
    code = first(status, "code", "status_code") or first(span, "status_code", "status")
    code = attributes.get("otel.status_code", code)
    failed = code == 2 or string(code).upper().endswith("ERROR")
    errors: list[object] = [
        _attributes(first(event, "attributes", "fields")).get("exception.message")
        for event in mappings(first(span, "events", "logs"))
    ]
    errors += [first(status, "message", "description"), span.get("status_message")]
    errors += [attributes.get("otel.status_description"), attributes.get("error.type")]
    start = moment(
        first(span, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")
    )
    end = moment(first(span, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime"))
    if start and not end and type(span.get("duration")) is int:
        end = start + span["duration"] / 1e6
    if "span_kind" in span:
        attributes.setdefault("openinference.span.kind", span["span_kind"])
    return Span(
        trace=_hex(first(span, *TRACE_IDS)),
        id=_hex(first(span, *SPAN_IDS)),
        name=string(first(span, "name", "operationName")),
        start=start,
        end=end or start,
        failed=failed or attributes.get("error") is True or bool(attributes.get("error.type")),
        error=next((error for error in errors if error and isinstance(error, str)), ""),
        attributes=attributes,
    )


def _hex(value: object) -> str:
    """An id in hex, so that a span is known again in another container."""
    name = string(value)
    if name.endswith("="):
        with suppress(ValueError):
            return b64decode(name).hex()
    return name.removeprefix("0x").lower()


def _attributes(value: object) -> Record:
    """Attributes by dotted name, from a list of pairs or from nested objects."""
    found = {
        string(pair.get("key")): _value(pair.get("value")) for pair in map(mapping, listed(value))
    }
    for name, inner in mapping(decoded(value)).items():
        found[name] = inner
        found |= {f"{name}.{key}": each for key, each in _attributes(mapping(inner)).items()}
    return found


def _value(value: Any) -> Any:
    """A plain value from OTLP's tagged one."""
    for tag, inner in mapping(value).items():
        if tag in ("arrayValue", "array_value"):
            return [_value(each) for each in listed(mapping(inner).get("values"))]
        if tag in ("kvlistValue", "kvlist_value"):
            return _attributes(mapping(inner).get("values"))
        return inner
    return None if value == {} else value


def numbered(attributes: Record, prefix: str) -> list[Record]:
    """The list that is spread over attributes named PREFIX.0.NAME, PREFIX.1.NAME and so on."""
    if whole := listed(attributes.get(prefix)):
        return [_attributes(each) for each in mappings(whole)]
    items: defaultdict[int, Record] = defaultdict(dict)
    for name, value in attributes.items():
        if name.startswith(f"{prefix}."):
            number, _, rest = name[len(prefix) + 1 :].partition(".")
            if number.isdecimal() and len(number) < 9:
                items[int(number)][rest] = value
    return [items[number] for number in sorted(items)]
