"""OpenCode's sessions: its database, its exports, and the file-per-object storage before them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from ...playbook.trace import Ending, Event, Kind, Session
from ..adapter import Adapter, Log, Record
from ..entry import Entry, cut
from ..fields import (
    decoded,
    digest,
    encoded,
    first,
    integer,
    is_random,
    mapping,
    mappings,
    moment,
    place,
    string,
)

DECLINED = ("The user rejected", "The user dismissed", "The user has specified a rule")
CANCELLED = ("Tool execution aborted", "The operation was aborted")
FEEDBACK = "with the following feedback: "

OVERLAP = 2000
"""Milliseconds read again, because a row is stamped a moment before it is committed."""
NEWEST = """
    SELECT max(time_updated)
    FROM (SELECT time_updated FROM message UNION ALL SELECT time_updated FROM part)
"""
CHANGED = """
    SELECT time_created, id FROM message
    WHERE (time_created, id) > (:time, :id) AND (
        time_updated >= :since OR id IN (SELECT message_id FROM part WHERE time_updated >= :since)
    )
    ORDER BY time_created, id
"""


def sniff(record: Record) -> bool:
    """An export, or one object of the older storage."""
    if "messages" in record:
        return {"id", "directory"} <= mapping(record.get("info")).keys()
    stored = "sessionID" in record or "messageID" in record or "projectID" in record
    return stored and "id" in record


def parse(record: Record, log: Log) -> Iterator[Session | Event]:
    """The finished parts of an export."""
    if "messages" not in record:
        record = _stored(record, log.path)
    info = mapping(record.get("info"))
    if not (session := string(info.get("id"))):
        return
    parent = string(info.get("parentID"))
    # `opencode run` has nobody to ask, and says so in the session's permissions.
    unattended = any(
        (rule.get("permission"), rule.get("action")) == ("question", "deny")
        for rule in mappings(info.get("permission"))
    )
    owner = not parent and not unattended
    yield Session(session, "opencode", string(info.get("directory")), parent=parent, owner=owner)
    for message in mappings(record.get("messages")):
        for part in mappings(message.get("parts")):
            yield from _part(part, mapping(message.get("info")), session, typed=not parent)


def _part(part: Record, message: Record, session: str, *, typed: bool) -> list[Event]:
    time, name = mapping(message.get("time")), string(part.get("id"))
    state = mapping(part.get("state"))
    started = mapping(first(state or part, "time")).get("start") or time.get("created")
    # A fork gives its copies new ids, and keeps their times.
    scope = started if is_random(name) and started else [session, message.get("id"), name]
    entry = Entry(session, digest(scope, part.get("callID"), part.get("text")), moment(started))
    if part.get("type") == "tool" and state.get("status") in ("completed", "error"):
        _step(part, state, entry)
    elif part.get("type") == "text" and not part.get("ignored"):
        text, own_time = string(part.get("text")), mapping(part.get("time"))
        if part.get("synthetic"):
            entry.told(text)
        elif message.get("role") == "user":
            entry.say(Kind.USER if typed else Kind.INJECTED, text)
        elif message.get("summary") is not True and (time.get("completed") or own_time.get("end")):
            entry.say(Kind.AGENT, text)
    return entry.events


def _step(part: Record, state: Record, entry: Entry) -> None:
    call, tool = string(part.get("callID")), string(part.get("tool"))
    entry.call(call, tool, state.get("input"))
    if state["status"] == "completed":
        output = encoded(state.get("output"))
        text = cut(output, "bash_metadata", "shell_metadata")
        notice = output[len(text.rstrip()) :]
        ending = Ending.CANCELLED if "User aborted the command" in notice else Ending.OK
        if tool == "invalid" or "exceeding timeout" in notice:
            ending, text = Ending.FAILED, output
        entry.result(call, text, ending, integer(mapping(state.get("metadata")).get("exit")))
    elif (error := encoded(state.get("error")).removeprefix("Error: ")).startswith(DECLINED):
        notice, _, words = error.partition(FEEDBACK)
        entry.result(call, notice, Ending.DECLINED)
        # MCP tools, named <server>_<tool>, word their own errors and could forge an instruction.
        entry.say(Kind.INJECTED if "_" in tool.removeprefix("apply_") else Kind.USER, words)
    else:
        entry.result(
            call, error, Ending.CANCELLED if error.startswith(CANCELLED) else Ending.FAILED
        )


def _stored(record: Record, path: Path) -> Record:
    """An export of one file under storage/part, joined to the files of its message and session."""
    if "messageID" not in record or len(path.parents) < 3:
        return {}
    storage = path.parents[2]

    def find(kind: str, name: object, folder: object = None) -> Record:
        folders = (
            [storage / kind / Path(string(folder)).name] if folder else storage.glob(f"{kind}/*")
        )
        files = (each / f"{Path(string(name)).name}.json" for each in folders)
        file = next((each for each in files if each.is_file()), None)
        return mapping(decoded(file.read_text("utf-8", "replace"))) if file else {}

    message = find("message", record["messageID"], record.get("sessionID"))
    session = record.get("sessionID") or message.get("sessionID")
    info = find("session", session) or {"id": session}
    return {"info": info, "messages": [{"info": message, "parts": [record]}]}


def rows(path: Path, state: dict[str, Any]) -> Iterator[Record]:
    """An export of each message that changed since `state`, or nothing for another database."""
    # With no writer there is no -wal file, and even a read-only connection would leave one behind.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as database:
        database.row_factory = sqlite3.Row
        database.text_factory = partial(bytes.decode, errors="replace")
        columns = {row["name"] for row in database.execute("PRAGMA table_info(part)")}
        if not {"message_id", "session_id", "time_updated", "data"} <= columns:
            return
        if "cursor" not in state:
            state["newest"] = database.execute(NEWEST).fetchone()[0] or 0
            state["cursor"] = {"since": state.get("since", 0), "time": -1, "id": ""}
        for time, name in database.execute(CHANGED, state["cursor"]).fetchall():
            export = _export(database, name)
            state["cursor"] |= {"time": time, "id": name}
            yield export
        state["since"] = state.pop("newest") - OVERLAP
        del state["cursor"]


def _export(database: sqlite3.Connection, name: str) -> Record:
    def select(query: str, key: object) -> list[Record]:
        found = map(dict[str, Any], database.execute(query, [key]).fetchall())
        return [row | mapping(decoded(row.pop("data", None))) for row in found]

    [message] = select("SELECT * FROM message WHERE id = ?", name) or [{}]
    session = message.get("session_id")
    [info] = select("SELECT * FROM session WHERE id = ?", session) or [{"id": session}]
    parts = select("SELECT * FROM part WHERE message_id = ? ORDER BY id", name)
    info = {
        "id": session,
        "directory": info.get("directory"),
        "parentID": info.get("parent_id"),
        "permission": decoded(info.get("permission")),
    }
    return {"info": info, "messages": [{"info": message, "parts": parts}]}


def places() -> list[Path]:
    """OpenCode's databases and its older storage, but not their folder: that holds its keys."""
    data = place("XDG_DATA_HOME", ".local/share") / "opencode"
    return [data / "opencode.db", *sorted(data.glob("opencode-*.db")), data / "storage" / "part"]


adapter = Adapter("opencode", sniff, parse, places, rows=rows)
