"""Codex's rollouts: flat, enveloped and paginated."""

import re
from pathlib import Path

from ...client.chat import codex_interactive
from ...playbook.trace import Event, Kind, Session
from .. import turns
from ..adapter import Adapter, Log, Record
from ..entry import Entry
from ..fields import (
    digest,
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
from . import codex_tools

ENVELOPES = ("response_item", "event_msg", "session_meta", "turn_context")
INJECTED = re.compile(r"\s*(<[a-z_]+>|# AGENTS\.md instructions)")
EDITOR_PREAMBLE = "## My request for Codex:"


def sniff(record: Record) -> bool:
    """An envelope, or the header or a state line of the flat generation."""
    enveloped = record.get("type") in ENVELOPES and "payload" in record
    return enveloped or _flat_header(record) or record.get("record_type") == "state"


def _flat_header(record: Record) -> bool:
    return {"id", "timestamp", "instructions"} <= record.keys() <= FLAT_HEADER


FLAT_HEADER = {"id", "timestamp", "instructions", "git", "cwd"}


def parse(record: Record, log: Log) -> list[Session | Event]:
    """The events of one line."""
    state, envelope = log.state, record.get("type")
    flat = "payload" not in record
    item = record if flat else mapping(record["payload"])
    if envelope == "session_meta" or (flat and _flat_header(record)):
        return _header(item, log)
    if not flat and envelope not in ENVELOPES:
        return []
    found: list[Session | Event] = []
    if "session" not in state:  # the head of the file is lost
        found += _header({"source": "unknown"}, log)

    kind = string(item.get("type"))
    if envelope == "turn_context" or kind == "task_started":
        # A fork replays its parent's turns with fresh times, but under their own ids.
        turn = string(item.get("turn_id"))
        if is_random(turn) and turn != state.get("turn"):
            state["turn"] = state["chain"] = turn
        return found
    if kind == "item_completed":
        item = mapping(item.get("item"))
        kind = string(item.get("type"))
    if kind in ("token_count", "reasoning"):
        return found

    entry = Entry(state["session"], "", moment(record.get("timestamp")))
    if kind in ("user_message", "UserMessage"):
        _say(entry, Kind.USER, text_of(first(item, "message", "content")), kind, log)
    elif kind in ("agent_message", "AgentMessage") and envelope == "event_msg":
        _say(entry, Kind.AGENT, text_of(first(item, "message", "content")), kind, log)
    elif kind == "message" and item.get("role") == "assistant":
        _say(entry, Kind.AGENT, text_of(item.get("content")), kind, log)
    elif kind == "thread_rolled_back":
        undone = list(turns.recent(log))[::-1][: integer(item.get("num_turns")) or 0]
        found += turns.rewind(entry.session, digest(entry.session, undone), undone, log)
    elif kind == "message":
        found += _context(item, entry, log, flat=flat)
    else:
        codex_tools.add(entry, kind, item, state, paginated="ordinal" in record)
    return [*found, *entry.events]


def _header(header: Record, log: Log) -> list[Session | Event]:
    state = log.state
    session = string(first(header, "id", "session_id")) or log.path.name.partition(".")[0]
    source = header.get("source") or "cli"
    spawn = mapping(mapping(mapping(source).get("subagent")).get("thread_spawn"))
    fork = string(header.get("forked_from_id"))
    parent = fork or string(spawn.get("parent_thread_id") or header.get("parent_thread_id"))
    if session == state.get("session"):
        return []
    # A fork replays its parent's header straight after its own. Any other starts a new session.
    replayed = session in state.get("kin", ()) or (
        "session" in state and state["chain"] == state["seed"]
    )
    state["seed"] = state["chain"] = fork or session
    if replayed:
        state["kin"] = [*state["kin"][-30:], session, parent]
        return []
    state |= {"session": session, "kin": [parent], "subagent": isinstance(source, dict)}
    state |= {"turn": "", "said": "", "calls": {}, "running": {}, "script": "", "turns": {}}
    about = Session(
        session,
        agent="codex",
        folder=string(header.get("cwd")),
        remote=string(mapping(header.get("git")).get("repository_url")),
        parent=parent,
        owner=codex_interactive(source, string(header.get("originator"))),
    )
    return [about]


def _say(entry: Entry, kind: Kind, text: str, source: str, log: Log) -> None:
    """Add a message once, though Codex writes it both as an item and as an event."""
    state, mark = log.state, digest(kind, text)
    if state["said"] == mark and state["source"] != source:
        return
    state["said"], state["source"] = mark, source
    entry.key = state["chain"] = digest(state["chain"], mark)
    if kind is Kind.USER:
        if text.startswith("# "):
            text = text.partition(EDITOR_PREAMBLE)[2] or text
        if state["subagent"] or text.startswith(("PLEASE IMPLEMENT THIS PLAN", "<hook_prompt")):
            kind = Kind.INJECTED
    entry.say(kind, text)
    turns.note(entry, turns.label(entry), log)


def _context(message: Record, entry: Entry, log: Log, *, flat: bool) -> list[Session]:
    """Read a message sent to the model. Only flat rollouts have no better record of prompts."""
    texts = [text_of(block) for block in mappings(message.get("content"))]
    texts = texts or [text_of(message.get("content"))]
    entry.key = f"{log.state['chain']}/told"
    texts = [entry.told(text) for text in texts]
    if entry.events:
        log.state["chain"] = digest(entry.key)
    if not flat or message.get("role") != "user":
        return []
    if typed := "\n".join(text for text in texts if not INJECTED.match(text)):
        _say(entry, Kind.USER, typed, "message", log)
    elif folder := re.search(r"(?:<cwd>|Current working directory: )([^<\n]+)", "".join(texts)):
        return [Session(entry.session, "codex", folder[1])]
    return []


def places() -> list[Path]:
    """Where Codex keeps its rollouts."""
    home = place("CODEX_HOME", ".codex")
    return [home / "sessions", home / "archived_sessions"]


adapter = Adapter("codex", sniff, parse, places)
