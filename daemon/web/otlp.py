"""OTLP/HTTP's two encodings."""

from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceRequest,
)
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from .gate import json_object

PROTOBUF = "application/x-protobuf"

_SCHEMA = {"type": "object", "properties": {"resourceSpans": {"type": "array"}}}
DESCRIPTION: dict[str, Any] = {
    "summary": "OTLP/HTTP. Spans are acknowledged once they are on disk.",
    "requestBody": {"content": {PROTOBUF: {}, "application/json": {"schema": _SCHEMA}}},
    "responses": {"200": {"description": "An empty ExportTraceServiceResponse."}},
}


def is_protobuf(request: Request) -> bool:
    """Whether a request is in protobuf, as its answer must be then."""
    return request.headers.get("content-type", "").lower().startswith(PROTOBUF)


def arguments(request: Request, body: bytes) -> dict[str, Any]:
    """An export request, as arguments for the `traces` operation."""
    try:
        export = (
            MessageToDict(ExportTraceServiceRequest.FromString(body))
            if is_protobuf(request)
            else json_object(body)
        )
    except (DecodeError, ValueError) as error:
        raise HTTPException(400, "The body is not an OTLP ExportTraceServiceRequest.") from error
    if export and not export.keys() & {"resourceSpans", "resource_spans"}:
        raise HTTPException(400, "The body has no `resourceSpans`, so it is not OTLP.")
    return {"spans": export.get("resourceSpans") or export.get("resource_spans") or []}


def accepted(request: Request) -> Response:
    """The answer to a request whose spans are all kept."""
    return Response(b"", media_type=PROTOBUF) if is_protobuf(request) else JSONResponse({})


def status(message: str) -> bytes:
    """A `google.rpc.Status`. OTLP's partial success has the same encoding, and saves a library."""
    return ExportTracePartialSuccess(error_message=message).SerializeToString()
