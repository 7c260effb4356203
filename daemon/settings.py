"""Settings: `config.toml`, overridden by `SLEEPTIME_*` variables."""

import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from ..client.places import config
from ..playbook.errors import UserError

Count = Annotated[int, Meta(ge=0)]
Span = Annotated[float, Meta(ge=0, le=1e9)]


class Settings(Struct, frozen=True):
    """Every setting. docs/settings.md explains them."""

    exclude: tuple[str, ...] = ()
    local_only: tuple[str, ...] = ()
    retention_days: Span = 30

    model: str = ""
    reflector_model: str = ""
    curator_model: str = ""
    generator_model: str = ""
    api_base: str = ""
    daily_tokens: Count = 300_000
    model_timeout: Span = 120
    batch_tokens: Annotated[int, Meta(ge=500)] = 12_000
    reply_tokens: Annotated[int, Meta(ge=1)] = 4096
    reflector_rounds: Annotated[int, Meta(ge=1, le=5)] = 2

    start_tokens: Count = 1500
    prompt_tokens: Count = 400
    block_tokens: Count = 1500
    context_tokens: Count = 16_000
    open_files: Annotated[int, Meta(ge=1)] = 5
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


def load() -> Settings:
    """Read the settings, or say which one is wrong and where it is set."""
    path = Path(config("config.toml"))
    try:
        written: dict[str, Any] = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        written = {}
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"Cannot read {path}: {error}.") from error
    shapes = {field.name: field.type for field in msgspec.structs.fields(Settings)}
    given = {name: (value, f"`{name}` in {path}") for name, value in written.items()}
    for name in shapes:
        if text := os.environ.get(variable := f"SLEEPTIME_{name.upper()}"):
            is_list = shapes[name] == tuple[str, ...]
            given[name] = (
                [part.strip() for part in text.split(",")] if is_list else text,
                variable,
            )
    values: dict[str, Any] = {}
    for name, (value, where) in given.items():
        if name not in shapes:
            hints = "".join(f" Did you mean `{n}`?" for n in get_close_matches(name, shapes, 1))
            raise UserError(f"{where} is not a setting.{hints}")
        try:
            values[name] = msgspec.convert(value, shapes[name], strict=False)
        except msgspec.ValidationError as error:
            raise UserError(f"{where} is wrong: {error}.") from error
    return Settings(**values)
