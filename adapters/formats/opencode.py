"""OpenCode's sessions: its database, its exports, and the file-per-object storage before them."""

import os
import re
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
    text_of,
)

DECLINED = ("The user rejected", "The user dismissed", "The user has specified a rule")
CANCELLED = ("Tool execution aborted", "The operation was aborted")
FEEDBACK = "with the following feedback: "
PLACEHOLDER = re.compile(r"\A\(no output\)\s*|\s*^Exited with code -?\d+\s*\Z", re.M)
"""What OpenCode adds to a command's output. It is no part of an error."""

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
NEWEST_V2 = "SELECT max(time_updated) FROM session_message"
CHANGED_V2 = """
    SELECT time_created, id FROM session_message
    WHERE (time_created, id) > (:time, :id) AND time_updated >= :since {}
    ORDER BY time_created, id
"""
NOT_MIGRATED = "AND id NOT IN (SELECT id FROM message)"
"""OpenCode 2 copies the messages of OpenCode 1, and leaves them in their own tables too."""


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
    owner = not parent and not unattended and not info.get("scripted")
    yield Session(session, "opencode", string(info.get("directory")), parent=parent, owner=owner)
    for message in mappings(record.get("messages")):
        about = mapping(message.get("info"))
        for part in mappings(message.get("parts")):
            yield from _part(part, about, session, typed=not parent and not about.get("scripted"))


def _part(part: Record, message: Record, session: str, *, typed: bool) -> list[Event]:
    time, name = mapping(message.get("time")), string(part.get("id"))
    state = mapping(part.get("state"))
    started = mapping(first(state or part, "time")).get("start") or time.get("created")
    # A fork gives its copies new ids, and keeps their times.
    scope = started if is_random(name) and started else [session, message.get("id"), name]
    entry = Entry(session, digest(scope, part.get("callID"), part.get("text")), moment(started))
    if part.get("type") == "tool" and state.get("status") in ("completed", "error"):
        _step(part, state, entry)
    elif part.get("type") == "ended":
        _output(string(part.get("callID")), "shell", part, entry)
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
        if mapping(state.get("metadata")).get("status") != "running":
            _output(call, tool, state, entry)
    elif (error := encoded(state.get("error")).removeprefix("Error: ")).startswith(DECLINED):
        notice, _, words = error.partition(FEEDBACK)
        entry.result(call, notice, Ending.DECLINED)
        # MCP tools, named <server>_<tool>, word their own errors and could forge an instruction.
        entry.say(Kind.INJECTED if "_" in tool.removeprefix("apply_") else Kind.USER, words)
    else:
        entry.result(
            call, error, Ending.CANCELLED if error.startswith(CANCELLED) else Ending.FAILED
        )


def _output(call: str, tool: str, state: Record, entry: Entry) -> None:
    output = encoded(state.get("output"))
    text = cut(output, "bash_metadata", "shell_metadata")
    notice = output[len(text.rstrip()) :]
    ending = Ending.CANCELLED if "User aborted the command" in notice else Ending.OK
    metadata = mapping(state.get("metadata"))
    if tool == "invalid" or "exceeding timeout" in notice or metadata.get("timeout"):
        ending, text = Ending.FAILED, output
    elif tool in ("bash", "shell"):
        text = PLACEHOLDER.sub("", entry.told(text))
    entry.result(call, text, ending, integer(metadata.get("exit")))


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
        old = _has(database, "part", "message_id", "session_id", "time_updated", "data")
        if old:
            for name in _changed(database, NEWEST, CHANGED, state):
                yield _export(database, name)
        if _has(database, "session_v2", "directory"):
            query = CHANGED_V2.format(NOT_MIGRATED if old else "")
            for name in _changed(database, NEWEST_V2, query, state.setdefault("v2", {})):
                yield _export_v2(database, name)


def _has(database: sqlite3.Connection, table: str, *columns: str) -> bool:
    return {*columns} <= {row["name"] for row in database.execute(f"PRAGMA table_info({table})")}


def _changed(
    database: sqlite3.Connection, newest: str, changed: str, state: dict[str, Any]
) -> Iterator[str]:
    """The ids of the messages that changed. The state moves on as each is taken."""
    if "cursor" not in state:
        state["newest"] = database.execute(newest).fetchone()[0] or 0
        state["cursor"] = {"since": state.get("since", 0), "time": -1, "id": ""}
    for time, name in database.execute(changed, state["cursor"]).fetchall():
        state["cursor"] |= {"time": time, "id": name}
        yield name
    state["since"] = state.pop("newest") - OVERLAP
    del state["cursor"]


def _select(database: sqlite3.Connection, query: str, key: object) -> list[Record]:
    found = map(dict[str, Any], database.execute(query, [key]).fetchall())
    return [row | mapping(decoded(row.pop("data", None))) for row in found]


def _export(database: sqlite3.Connection, name: str) -> Record:
    select = partial(_select, database)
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


def _export_v2(database: sqlite3.Connection, name: str) -> Record:
    """A message of OpenCode 2, in the shape of OpenCode 1's export."""
    select = partial(_select, database)
    [message] = select("SELECT * FROM session_message WHERE id = ?", name) or [{}]
    session, role = message.get("session_id"), message.get("type")
    [row] = select("SELECT * FROM session_v2 WHERE id = ?", session) or [{}]
    opening = "SELECT * FROM session_message WHERE session_id = ? AND type = 'user' ORDER BY seq"
    [prompt] = select(f"{opening} LIMIT 1", session) or [{}]
    # The prompt box sends a list of the agents mentioned, even an empty one. `run` sends none.
    attended = "agents" in prompt
    info = {"id": session, "directory": row.get("directory"), "parentID": row.get("parent_id")}
    about = {"id": name, "role": role, "time": message.get("time")}
    about["scripted"] = attended and role == "user" and "agents" not in message

    text, metadata = string(message.get("text")), mapping(message.get("metadata"))
    parts: list[Record] = [_part_v2(each) for each in mappings(message.get("content"))]
    if metadata.get("source") == "shell" and "exit" in metadata:
        output = text.partition(">\n")[2].removesuffix("</shell>")
        call = metadata.get("shellID")
        parts = [{"type": "ended", "callID": call, "output": output, "metadata": metadata}]
    elif role in ("user", "synthetic", "system"):
        parts = [{"type": "text", "text": text, "synthetic": role != "user"}]
    parts = [part | {"id": name} for part in parts]
    return {
        "info": info | {"scripted": not attended},
        "messages": [{"info": about, "parts": parts}],
    }


def _part_v2(part: Record) -> Record:
    if part.get("type") != "tool":
        return part
    state = mapping(part.get("state"))
    error, metadata = state.get("error"), mapping(state.get("metadata"))
    state |= {
        "output": text_of(state.get("content")),
        "error": mapping(error).get("message", error),
        "time": {"start": mapping(part.get("time")).get("created")},
    }
    # A command in the background ends in a later message, which names only its shell.
    shell = metadata.get("status") == "running" and metadata.get("shellID")
    call = shell or part.get("id")
    return {"type": "tool", "tool": part.get("name"), "callID": call, "state": state}


def places() -> list[Path]:
    """OpenCode's databases and its older storage, but not their folder: that holds its keys."""
    data = place("XDG_DATA_HOME", ".local/share") / "opencode"
    database = data / (os.environ.get("OPENCODE_DB") or "opencode.db")
    return [database, *sorted({*data.glob("opencode*.db")} - {database}), data / "storage" / "part"]


adapter = Adapter("opencode", sniff, parse, places, rows=rows)
