"""Settings: `config.toml`, overridden by `SLEEPTIME_*` variables."""

import os
import threading
import time
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, inspect
from msgspec.structs import replace

from ..client.places import config
from ..client.stamp import Stamp, stamp
from ..playbook.errors import UserError
from .list_entry import normalized

SETTLE_SECONDS = 0.2

Count = Annotated[int, Meta(ge=0)]
ModelName = Annotated[str, Meta(pattern=r"^(?!agent/)|^agent/(claude|codex|gemini)(/.+)?$")]
Span = Annotated[float, Meta(ge=0, le=1e9)]


class Settings(Struct, frozen=True):
    """Every setting. docs/settings.md explains them."""

    exclude: tuple[str, ...] = ()
    local_only: tuple[str, ...] = ()
    retention_days: Span = 30

    model: ModelName = ""
    reflector_model: ModelName = ""
    curator_model: ModelName = ""
    generator_model: ModelName = ""
    api_base: str = ""
    daily_tokens: Count = 300_000
    model_timeout: Span = 300
    batch_tokens: Annotated[int, Meta(ge=500)] = 12_000
    reply_tokens: Annotated[int, Meta(ge=1)] | None = None
    reasoning_effort: Literal["", "none", "minimal", "low", "medium", "high", "xhigh", "max"] = ""
    reflector_rounds: Annotated[int, Meta(ge=1, le=5)] = 2

    start_tokens: Count = 1500
    prompt_tokens: Count = 400
    block_tokens: Count = 1500
    context_tokens: Count = 16_000
    open_files: Annotated[int, Meta(ge=1)] = 5
    mcp_tools: tuple[str, ...] = ("lessons", "memory_read")
    meaning: bool = True

    idle_seconds: Span = 600
    rescan_schedule: str = "5m"
    reflect_schedule: str = "15m"
    nightly_schedule: str = "0 3 * * *"
    refine: Literal["lazy", "always", "manual"] = "lazy"
    refine_tokens: Count = 20_000
    stale_sessions: Count = 200
    workers: Annotated[int, Meta(ge=1)] = min(os.cpu_count() or 1, 4)

    listen: str = ""
    tls_certificate: str = ""
    tls_key: str = ""
    rate_limit: Annotated[int, Meta(ge=1)] = 1000
    max_body_mb: Annotated[int, Meta(ge=1)] = 32


_SHAPES = {field.name: field.type for field in msgspec.structs.fields(Settings)}


def load() -> Settings:
    """Read the settings, or say which one is wrong and where it is set."""
    path = Path(config("config.toml"))
    try:
        written: dict[str, Any] = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        written = {}
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"Cannot read {path}: {error}.") from error
    given = {name: (value, f"`{name}` in {path}") for name, value in written.items()}
    return Settings(**_checked(given | _from_variables(os.environ)))


def overridden(chosen: Settings, variables: Mapping[str, str]) -> Settings:
    """Settings with another process's variables laid over them."""
    return replace(chosen, **_checked(_from_variables(variables)))


def _from_variables(variables: Mapping[str, str]) -> dict[str, tuple[object, str]]:
    given: dict[str, tuple[object, str]] = {}
    for name, shape in _SHAPES.items():
        if text := variables.get(variable := f"SLEEPTIME_{name.upper()}"):
            is_list = shape == tuple[str, ...]
            value = [part.strip() for part in text.split(",") if part.strip()] if is_list else text
            given[name] = (value, variable)
    return given


def _checked(given: dict[str, tuple[object, str]]) -> dict[str, Any]:
    """Each setting's value in its own type, from the value and the place where it was set."""
    values: dict[str, Any] = {}
    for name, (value, where) in given.items():
        if name not in _SHAPES:
            hints = "".join(f" Did you mean `{n}`?" for n in get_close_matches(name, _SHAPES, 1))
            raise UserError(f"{where} is not a setting.{hints}")
        try:
            values[name] = msgspec.convert(value, _SHAPES[name], strict=False)
        except msgspec.ValidationError as error:
            allowed = _allowed(inspect.type_info(_SHAPES[name]))
            raise UserError(f"{where} is wrong: it must be {allowed}.") from error
        try:
            for entry in values[name] if name in ("exclude", "local_only") else ():
                normalized(entry)
        except ValueError as error:
            raise UserError(f"{where} is wrong: {error}.") from error
    return values


def _allowed(shape: inspect.Type) -> str:
    match shape:
        case inspect.LiteralType(values=values):
            return "one of " + ", ".join(f'"{value}"' for value in values)
        case inspect.IntType(ge=least, le=most) | inspect.FloatType(ge=least, le=most):
            kind = "a whole number" if isinstance(shape, inspect.IntType) else "a number"
            return f"{kind} from {least:,.0f} {f'to {most:,.0f}' if most else 'up'}"
        case inspect.UnionType(types=types):
            return _allowed(types[0])
        case inspect.StrType(pattern=str()):
            return '"agent/claude", "agent/codex", "agent/gemini" or a LiteLLM name in quotes'
        case inspect.BoolType():
            return "true or false"
        case inspect.VarTupleType():
            return 'a list such as ["~/clients/*", "github.com/acme"]'
        case _:
            return "text in quotes"


class Watched:
    """Settings whose privacy lists follow the file. The others wait for a reload."""

    def __init__(self, settings: Settings, variables: Mapping[str, str] | None = None) -> None:
        """Another process's `variables` override both the settings and the file."""
        self._variables = variables or {}
        self._settings, self._problem = overridden(settings, self._variables), ""
        self._path = config("config.toml")
        self._stamp: Stamp = ()
        self._lock = threading.Lock()

    def current(self) -> tuple[Settings, str]:
        """The settings, and why the file cannot be read, if it cannot."""
        with self._lock:
            while (now := stamp(self._path)) != self._stamp:
                self._stamp, old = now, self._settings
                try:
                    new, self._problem = overridden(load(), self._variables), ""
                except UserError as error:
                    new, self._problem = old, str(error)
                self._settings = replace(old, exclude=new.exclude, local_only=new.local_only)
                if {*old.exclude, *old.local_only} - {*new.exclude, *new.local_only}:
                    time.sleep(SETTLE_SECONDS)  # an editor may have emptied the file to write it
            return self._settings, self._problem
