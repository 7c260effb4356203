"""Descriptions of the operations, derived from their signatures and docstrings."""

import inspect
from collections.abc import Mapping
from importlib.metadata import version
from typing import Annotated, Any, Literal

import msgspec
import msgspec.inspect

from .operation import Operation

Schema = dict[str, Any]

CALLERS_OWN = ("project", "session", "agent", "user", "history")
"""Arguments of a tool that come from the program around the model."""
SessionId = Annotated[str, msgspec.Meta(max_length=500)]
History = Literal["own", "owner", "all"]
"""Whose sessions a search covers: the caller's and its user's, also the owner's, or everyone's."""


class Problem(msgspec.Struct):
    """Why a request was refused, and what to do next."""

    message: str


def function_of(name: str, operation: Operation) -> Schema:
    """A tool's name, description and parameters."""
    _, shapes = msgspec.json.schema_components([operation.arguments])
    whole = shapes.pop(name)
    fields = {k: _plain(v) for k, v in whole["properties"].items() if k not in CALLERS_OWN}
    parameters: Schema = {
        "type": "object",
        "properties": fields,
        "required": [key for key in whole["required"] if key in fields],
    }
    return {
        "name": name,
        "description": inspect.getdoc(operation.function),
        "parameters": parameters | ({"$defs": shapes} if shapes else {}),
    }


def openapi(operations: Mapping[str, Operation]) -> Schema:
    """The OpenAPI description of `POST /v1/NAME` for each operation."""
    results = [_result(each) for each in operations.values()]
    (problem, *schemas), components = msgspec.json.schema_components(
        [Problem, *(each.arguments for each in operations.values()), *results],
        ref_template="#/components/schemas/{name}",
    )
    paths: Schema = {}
    for place, (name, operation) in enumerate(operations.items()):
        summary, _, more = (inspect.getdoc(operation.function) or "").partition("\n\n")
        paths[f"/v1/{name}"] = {
            "post": {
                "operationId": name,
                "summary": summary,
                "description": more,
                "tags": [operation.access],
                "security": [{"token": [operation.access]}],
                "requestBody": _json(schemas[place]),
                "responses": {
                    "200": {"description": "Done.", **_json(schemas[len(operations) + place])},
                    "default": {"description": "Refused.", **_json(problem)},
                },
            }
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "sleeptime", "version": version("sleeptime")},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _plain(field: Schema) -> Schema:
    """A parameter as every provider takes it: with one `type`, and no null for leaving it out."""
    choices = [each for each in field.get("anyOf", ()) if each != {"type": "null"}]
    field = choices[0] if len(choices) == 1 else field
    return {"type": "string"} | field if "enum" in field else field


def _result(operation: Operation) -> Any:
    """A result's type, or `Any` for one that msgspec can write but not describe."""
    shape = inspect.signature(operation.function).return_annotation
    try:
        msgspec.inspect.type_info(shape)
    except TypeError:
        return Any
    return shape


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
