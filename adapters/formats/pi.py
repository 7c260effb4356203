"""Session files of pi, and of OpenClaw, which is built on it."""

import re
from pathlib import Path, PurePath

from ...playbook.trace import Ending, Event, Kind, Session
from ..adapter import Adapter, Log, Record
from ..entry import Entry
from ..fields import digest, integer, mapping, mappings, moment, place, string, text_of
from .messages import add_message
from .results import add_result

OPENCLAW = re.compile("openclaw|clawdbot|moltbot")
ENTRY_ID = re.compile(r"([0-9a-f]{8})?")
NOT_TYPED = ("A new session was started via", "Read HEARTBEAT.md", "Pre-compaction memory flush")
CANCELLED = ("Command aborted", "Operation aborted", "Skipped due to queued user message")


def sniff(record: Record) -> bool:
    """The header."""
    return record.get("type") == "session" and "id" in record and "cwd" in record


def parse(record: Record, log: Log) -> list[Session | Event]:
    """The events of one entry. Abandoned branches count: their calls did run."""
    if record.get("type") == "session":
        return [_header(record, log)]
    if not (session := log.state.get("session")):
        return []
    if record.get("type") == "custom_message":
        message = record | {"role": "system"}
    elif record.get("type") == "message":
        message = mapping(record.get("message"))
    else:
        return []

    # A fork copies entries and a migration gives them new ids, but both keep their times.
    timed = "timestamp" in message and ENTRY_ID.fullmatch(string(record.get("id")))
    scope = "" if timed else [session, record.get("id")]
    said = [message.get(name) for name in ("timestamp", "content", "toolCallId")]
    time = record.get("timestamp")
    entry = Entry(session, digest(scope, time, said), moment(time))
    role, text = message.get("role"), text_of(message.get("content"))
    if role == "user":
        text = entry.told(text)
        if text.startswith("<skill "):
            text = text.rpartition("</skill>")[2]
        if not text.startswith(NOT_TYPED):
            entry.say(Kind.USER, text)
    elif role == "toolResult":
        _result(message, text, entry)
        return [*_nested(message, entry), *entry.events]
    elif role in ("assistant", "system") and message.get("model") != "delivery-mirror":
        add_message(entry, message)
    return [*entry.events]


def _header(record: Record, log: Log) -> Session:
    session = log.state["session"] = string(record.get("id")) or digest(record)
    folder = string(record.get("cwd"))
    # The parent is given as its file, which is named <time>_<id>.jsonl.
    parent = PurePath(string(record.get("parentSession") or record.get("branchedFrom")))
    agent = "openclaw" if OPENCLAW.search(f"{folder} {log.path}") else "pi"
    # There is no owner: the log is the same whether a person, a script or a chat channel spoke.
    return Session(session, agent, folder, parent=parent.stem.rpartition("_")[2])


def _result(message: Record, text: str, entry: Entry) -> None:
    call, details = string(message.get("toolCallId")), mapping(message.get("details"))
    if message.get("isError") and text.rpartition("\n")[2].startswith(CANCELLED):
        entry.result(call, text, Ending.CANCELLED)
    elif message.get("isError") or integer(details.get("exitCode")) or details.get("error"):
        add_result(entry, call, text, details | {"is_error": True})
    else:
        entry.result(call, text)


def _nested(message: Record, result: Entry) -> list[Event]:
    """The calls that a script made in code mode. Of their output, pi keeps only errors."""
    entry = Entry(result.session, f"{result.key}/nested", result.at)
    for call in mappings(mapping(message.get("nestedCalls")).get("calls")):
        name = string(call.get("id"))
        entry.call(name, string(call.get("name")), call.get("arguments"))
        if call.get("status") in ("ok", "error"):
            outcome = {"toolCallId": name, "isError": call["status"] == "error"}
            _result(outcome, string(call.get("error")), entry)
    return entry.events


def places() -> list[Path]:
    """Where pi and each OpenClaw agent keep their sessions.

    OpenClaw's newer database is not read. It is listed so that `status` says so.
    """
    agents = place("OPENCLAW_STATE_DIR", ".openclaw") / "agents"
    claw = [*agents.glob("*/sessions"), *agents.glob("*/agent/openclaw-agent.sqlite")]
    usual = place("PI_CODING_AGENT_DIR", ".pi/agent") / "sessions"
    return [place("PI_CODING_AGENT_SESSION_DIR", str(usual)), *sorted(claw)]


adapter = Adapter("pi", sniff, parse, places)
