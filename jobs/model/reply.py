"""Reading the JSON in a model's reply."""

import json
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ...playbook.redact import redact

T = TypeVar("T")

_OBJECT = re.compile(r'\{\s*"')
_TRIES = 200


def instructions(name: str) -> str:
    """A prompt's text. It lies beside its job, as `curate/curator` does."""
    return (Path(__file__).parents[1] / f"{name}.txt").read_text("utf-8")


def parse(text: str, shape: type[T]) -> T | None:
    """The first JSON object of a shape, redacted. Prose, fences and thinking may surround it."""
    text = text.rpartition("</think>")[2]
    decoder = json.JSONDecoder(strict=False, object_hook=_cleaned)
    for start in islice(_OBJECT.finditer(text), _TRIES):
        with suppress(ValueError, RecursionError):
            return msgspec.convert(decoder.raw_decode(text, start.start())[0], shape, strict=False)
    return None


def _cleaned(fields: dict[str, Any]) -> dict[str, Any]:
    # Only now, since JSON's escapes would hide a secret. Models write null for "leave out".
    return {
        name: redact(value.encode(errors="replace").decode()) if isinstance(value, str) else value
        for name, value in fields.items()
        if value is not None
    }
