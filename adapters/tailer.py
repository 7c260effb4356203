"""Reading what is new in a log."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson
from msgspec.structs import asdict, replace

from ..playbook.clip import clip
from ..playbook.reading import Position, Reading
from ..playbook.redact import redact
from ..playbook.trace import Event, Session
from .adapter import Log, installed


def stamp(stat: os.stat_result) -> str:
    return f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}"


def read(position: Position) -> Reading:
    path = Path(position.path)
    stat, data = path.stat(), path.read_bytes()
    try:
        whole = orjson.loads(data)
        records = whole if isinstance(whole, list) else [whole]
    except ValueError:
        records = []
        for line in data.split(b"\n"):
            with suppress(ValueError):
                records.append(orjson.loads(line))
    records = [each for each in records if isinstance(each, dict)]
    adapter = next((a for r in records for a in installed().values() if a.sniff(r)), None)
    if not adapter:
        return Reading(Position(position.path, stamp(stat), problem="no adapter knows its format"))
    log, at = Log(path, {}), stat.st_mtime
    sessions: dict[str, Session] = {}
    events: list[Event] = []
    for record in records:
        for item in adapter.parse(record, log):
            if isinstance(item, Session):
                news = {k: v for k, v in asdict(item).items() if v or (k == "outcome" and v == 0)}
                sessions[item.id] = replace(sessions.get(item.id, item), **news)
            else:
                sessions.setdefault(item.session, Session(item.session))
                at = item.at or at
                events.append(replace(item, at=at, text=clip(redact(item.text), 4000)))
    done = Position(position.path, stamp(stat), adapter.name)
    return Reading(done, tuple(sessions.values()), tuple(events))


def read_all(path: str | Path) -> Iterator[Reading]:
    yield read(Position(str(path)))
