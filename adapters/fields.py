"""Reading fields whose type changes from one version of an agent to the next."""

import os
import re
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path
from typing import Any, cast

from msgspec import DecodeError, json

from .adapter import Record

RANDOM = re.compile(r"[0-9A-Za-z]{12}")
WHOLE = re.compile(r"(-?[0-9]{1,10})(\.0)?")
TEXT_BLOCKS = ("", "text", "Text", "input_text", "output_text")


def mapping(value: object) -> Record:
    """The value if it is an object, else an empty one."""
    return cast(Record, value) if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    """The value if it is a list, else an empty one."""
    return cast(list[Any], value) if isinstance(value, list) else []


def mappings(value: object) -> list[Record]:
    """The objects in a list. A lone object counts as a list of one."""
    return [each for each in listed(value) or [value] if mapping(each)]  # pyright: ignore[reportReturnType]


def string(value: object) -> str:
    """A name or an id, which some logs write as a number."""
    if isinstance(value, str):
        return value
    return str(value) if type(value) is int else ""


def integer(value: object) -> int | None:
    """An exit code, also as "2" or 2.0, or None for anything that cannot be one."""
    found = WHOLE.fullmatch(str(value)) if isinstance(value, int | float | str) else None
    return int(found[1]) if found and abs(int(found[1])) < 2**31 else None


def first(record: Record, *names: str) -> Any:
    """The first of these fields that is set."""
    for name in names:
        if (value := record.get(name)) is not None and value != "":
            return value
    return None


def text_of(content: object) -> str:
    """The visible text of a string, a content block or a list of them: no thinking, no images."""
    if isinstance(content, str):
        return content
    texts: list[str] = []
    for each in listed(content) or [content]:
        block = mapping(each)
        if string(block.get("type")) in TEXT_BLOCKS and not block.get("thought"):
            text = first(block, "text", "content") if block else each
            if isinstance(text, str):
                texts.append(text)
    return "\n".join(texts)


def decoded(value: Any) -> Any:
    """The object or list that a string holds as JSON, or else the value as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.decode(value)
        except (DecodeError, RecursionError, UnicodeError):
            pass
    return value


def encoded(value: object) -> str:
    """A string as it is, nothing for null, and anything else as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.encode(value).decode()


def moment(value: object) -> float | None:
    """Unix time from an ISO date, or from a count of seconds or of any thousandth part of them."""
    if isinstance(value, str):
        try:
            if not value.isdigit():
                time = datetime.fromisoformat(value)
                return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
            value = int(value)
        except ValueError:
            return None
    if isinstance(value, int | float) and 1 < value < 1e20:
        return next(value / unit for unit in (1, 1e3, 1e6, 1e9) if value / unit <= 1e11)
    return None


def digest(*values: object) -> str:
    """A short hash of JSON values."""
    return blake2b(json.encode(values, order="sorted"), digest_size=10).hexdigest()


def is_random(name: str) -> bool:
    """Whether an id is unique everywhere, as a UUID is and "call_0" is not."""
    return len(name) >= 20 and "000000" not in name and RANDOM.search(name) is not None


def remember(recent: dict[str, Any], name: str, value: object, limit: int = 64) -> None:
    """Note a value in a table that keeps only the newest, so that a log's state stays small."""
    recent.pop(name, None)
    recent[name] = value
    if len(recent) > limit:
        del recent[next(iter(recent))]


def place(variable: str, default: str) -> Path:
    """The folder that an environment variable names, or else one under the home folder."""
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()
