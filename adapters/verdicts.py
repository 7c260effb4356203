"""Files of verdicts on finished runs, as test harnesses and spreadsheets write them."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta, Struct

from ..playbook.errors import UserError
from .fields import first, mapping

IDS = ("session_id", "session", "run_id", "instance_id", "task_id", "task", "id")
RESULTS = ("outcome", "resolved", "success", "passed", "reward", "verdict", "result", "score")
REASONS = ("truth", "ground_truth", "reason", "why", "feedback")

_GOOD = ("true", "yes", "y", "ok", "pass", "passed", "success", "succeeded", "resolved")
_BAD = ("false", "no", "n", "fail", "failed", "failure", "unresolved")
_WORDS = dict.fromkeys(_GOOD, 1.0) | dict.fromkeys(_BAD, 0.0)
_UNJUDGED = ("", "none", "null", "nan", "na", "n/a", "#n/a", "-")
_SPACE = re.compile(r"\s*")

_Row = tuple[str, dict[str, Any]]
"""Where in the file, and the fields there."""


class Outcome(Struct, frozen=True):
    """How a run ended."""

    id: Annotated[str, Meta(description="A session's id or a task's.")]
    outcome: Annotated[float, Meta(ge=0, le=1, description="From 0 (failed) to 1 (succeeded).")]
    truth: Annotated[str, Meta(description="The expected answer, or why the run failed.")] = ""


def score(value: object, where: str) -> float:
    """A result from 0 to 1, however it is spelled."""
    text = str(value).strip().lower()
    with suppress(ValueError):
        number = text.replace(",", ".")
        number = float(number[:-1]) / 100 if text.endswith("%") else float(number)
        if 0 <= number <= 1:
            return number
    if text not in _WORDS:
        raise UserError(
            f"{where}: {text[:40]!r} is not an outcome. "
            "Write passed or failed, true or false, or a number from 0 to 1."
        )
    return _WORDS[text]


def read(data: bytes, name: str) -> tuple[list[Outcome], list[str]]:
    """The verdicts in a JSON, JSONL or CSV file, and the ids that it leaves without one."""
    try:
        text = data.decode(json.detect_encoding(data)).strip()
        rows = list(_json(text) if text.startswith(("{", "[")) else _table(text))
    except UnicodeError as error:
        raise UserError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError, csv.Error) as error:
        raise UserError(f"Cannot read {name}: {error}.") from error
    found: dict[str, Outcome] = {}
    unjudged: list[str] = []
    for place, row in rows:
        where, row = f"{name}, {place}", {field_name(key): value for key, value in row.items()}
        id = next((str(row[key]).strip() for key in IDS if row.get(key) not in (None, "")), "")
        column = next((key for key in RESULTS if key in row), None)
        if not id or not column:
            raise UserError(
                f"{where}: a verdict needs an id such as `session_id`, and an `outcome`."
            )
        if str(row[column]).strip().lower() in _UNJUDGED:
            unjudged.append(id)
            continue
        verdict = Outcome(id, score(row[column], where), str(first(row, *REASONS) or ""))
        if found.setdefault(id, verdict).outcome != verdict.outcome:
            raise UserError(f"{where}: {id} has two different verdicts. Keep one.")
    if not found:
        raise UserError(f"{name} holds no verdicts.")
    return list(found.values()), unjudged


def field_name(name: str) -> str:
    """A heading or a key in snake_case."""
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()


def _json(text: str) -> Iterator[_Row]:
    decoder, at, number = json.JSONDecoder(object_pairs_hook=_unique), 0, 0
    while at < len(text):
        document, at = decoder.raw_decode(text, at)
        at = next(_SPACE.finditer(text, at)).end()
        records: list[Any] = document if isinstance(document, list) else [document]  # pyright: ignore[reportUnknownVariableType]
        for record in map(mapping, records):
            number += 1
            if "resolved_ids" in record:  # SWE-bench's report
                for key, passed in (("resolved_ids", True), ("unresolved_ids", False)):
                    yield from ((key, {"id": id, "outcome": passed}) for id in record.get(key, ()))
            elif not record or {*map(field_name, record)} & {*IDS, *RESULTS}:
                yield f"record {number}", record
            else:
                for id, value in record.items():
                    yield f"entry {id[:80]}", (mapping(value) or {"outcome": value}) | {IDS[0]: id}


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields and fields[key] != value:
            raise ValueError(f"{key[:80]} has two different values")
        fields[key] = value
    return fields


def _table(text: str) -> Iterator[_Row]:
    """The rows under the first line that names an id and a result."""
    for delimiter in ",;\t|":
        lines = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        for cells in lines:
            header = [*map(field_name, cells)]
            if {*header} & {*IDS} and {*header} & {*RESULTS}:
                for cells in lines:
                    if any(map(str.strip, cells)) and [*map(field_name, cells)] != header:
                        yield f"line {lines.line_num}", dict(zip(header, cells, strict=False))
                return
    if text:
        raise ValueError("it is neither JSON nor CSV with a header such as `session_id,outcome`")
