"""Gemini CLI's chats: one document, or lines that add, patch and rewind messages."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ...playbook.trace import Ending, Event, Kind, Session
from .. import turns
from ..adapter import Adapter, Log, Record
from ..entry import Entry, cut
from ..fields import (
    decoded,
    digest,
    encoded,
    first,
    listed,
    mapping,
    mappings,
    moment,
    place,
    string,
    text_of,
)

ENDINGS = {"success": Ending.OK, "error": Ending.FAILED, "cancelled": Ending.CANCELLED}
"""Under any other status the call is still running."""
NOT_TYPED = (
    "<session_context>",
    "<scratchpad>",
    "<state_snapshot>",
    "This is the Gemini CLI.",
    "I ran the following shell command",
    "System: ",
    "Please continue.",
)
WORKSPACE = re.compile(r"Workspace Directories:\**\n *- (.+)|working in the directory: (.+)")
TRAILER = re.compile(r"(Exit Code|Signal|Background PIDs|Process Group PGID): (.*)|Error: \(none\)")
DECLINED = re.compile(
    r"user (denied|did not allow)|denied by (the )?user|^Tool execution (blocked|denied)", re.I
)
UNTRUSTED = re.compile(r"\A<untrusted_context\b[^>]*>|</untrusted_context>\Z")


def sniff(record: Record) -> bool:
    """The header, which is also the top of a whole document."""
    return "sessionId" in record and "projectHash" in record


def parse(record: Record, log: Log) -> Iterator[Session | Event]:
    """The events of a document or a line. A message that is written again gets the same keys."""
    if sniff(record):
        yield _header(record, log)
    if not (session := log.state.get("session")):
        return
    if "$rewindTo" in record:
        undone = turns.since(string(record["$rewindTo"]), log)
        yield from turns.rewind(session, digest(session, record), undone, log)
    messages = mappings((mapping(record.get("$set")) or record).get("messages")) or [record]
    for message in messages:
        name = string(message.get("id")) or digest(message.get("timestamp"), message.get("content"))
        entry = Entry(session, digest(session, name), moment(message.get("timestamp")))
        if message.get("type") == "user":
            yield from _prompt(message, entry, log)
            turns.note(entry, name, log)
        elif message.get("type") in ("gemini", "model"):
            entry.say(Kind.AGENT, text_of(message.get("content")))
        yield from entry.events
        for number, call in enumerate(mappings(message.get("toolCalls"))):
            yield from _step(call, Entry(session, f"{entry.key}/{number}", entry.at))


def _header(record: Record, log: Log) -> Session:
    session = log.state["session"] = string(record["sessionId"]) or digest(record.get("startTime"))
    subagent = log.state["subagent"] = record.get("kind") == "subagent"
    log.state.pop("owned", None)
    project, folder = _project(log), ""
    if project:
        with suppress(OSError):
            folder = (project / ".project_root").read_text("utf-8", "replace").strip()
    nested = subagent and project and log.path.parent.name != "chats"
    return Session(session, "gemini", folder, parent=log.path.parent.name if nested else "")


def _project(log: Log) -> Path | None:
    """Gemini CLI's own folder for the project."""
    return next((each.parent for each in log.path.parents[:2] if each.name == "chats"), None)


def _typed(log: Log) -> frozenset[tuple[str, str]]:
    """Each prompt that a person typed, with its session. A chat does not say which those are."""
    with suppress(OSError):
        if project := _project(log):
            stat = (history := project / "logs.json").stat()
            return _history(history, stat.st_mtime_ns, stat.st_size)
    return frozenset()


@lru_cache(maxsize=1)
def _history(path: Path, *_version: int) -> frozenset[tuple[str, str]]:
    prompts = mappings(decoded(path.read_text("utf-8-sig", "replace")))
    return frozenset(
        (string(each.get("sessionId")), digest(string(each.get("message")).strip()))
        for each in prompts
    )


def _prompt(message: Record, entry: Entry, log: Log) -> Iterator[Session]:
    content = message.get("content")
    text = entry.told("\n".join(text_of(part) for part in listed(content) or [content]))
    if text.lstrip().startswith(NOT_TYPED):
        if found := WORKSPACE.search(text):
            yield Session(entry.session, "gemini", (found[1] or found[2]).strip())
        return
    # What was typed, before files and custom commands were expanded into it.
    text = text_of(message.get("displayContent")) or text
    text = cut(text, "hook_context", "system_note")
    text = text.partition("--- Content from referenced files ---")[0]
    if not text.strip():
        return
    history, state = _typed(log), log.state
    if "owned" not in state:
        state["owned"] = not state["subagent"] and entry.session in dict(history)
        yield Session(entry.session, "gemini", owner=state["owned"])
    # A script may continue the owner's session with `gemini -p --resume`.
    scripted = state["owned"] and digest(text.strip()) not in {mark for _, mark in history}
    entry.say(Kind.INJECTED if state["subagent"] or scripted else Kind.USER, text)


def _step(call: Record, entry: Entry) -> list[Event]:
    if (ending := ENDINGS.get(string(call.get("status")))) is None:
        return []
    name, tool = string(call.get("id")), string(call.get("name"))
    if len(name) >= 20:  # a snapshot of the history may give the call's message a new id
        entry.key = digest(entry.session, name, call.get("args"))
    entry.at = moment(call.get("timestamp")) or entry.at
    entry.call(name, tool, call.get("args"))

    parts = mappings(call.get("result"))
    response = mapping(mapping(parts[0].get("functionResponse")).get("response")) if parts else {}
    text = encoded(first(response, "error", "output") or response or None)
    text = text or text_of(call.get("result")) or string(call.get("resultDisplay"))
    text, code = cut(entry.told(text), "hook_context"), None
    if entry.events[0].shell:
        text, code = _shell_output(text)
    if ending is Ending.OK and text.startswith("Command was cancelled by user"):
        ending = Ending.CANCELLED
    elif ending is not Ending.OK and DECLINED.search(text[:200]):
        ending = Ending.DECLINED
    elif ending is Ending.OK and (
        response.get("error") or text.startswith("Command was automatically cancelled")
    ):
        ending = Ending.FAILED
    entry.result(name, text, ending, code)
    return entry.events


def _shell_output(text: str) -> tuple[str, int | None]:
    """A command's output and exit code. Its status is "success" whatever the code."""
    lines, code = UNTRUSTED.sub("", text.strip()).strip().split("\n"), None
    while lines and (found := TRAILER.fullmatch(lines[-1])):
        if found[1] == "Exit Code" and re.fullmatch(r"-?\d{1,9}", found[2]):
            code = int(found[2])
        lines.pop()
    text = "\n".join(lines)
    if text.startswith("Command: "):
        text = text.partition("\nOutput: ")[2] or text
    text = text.removeprefix("Output: ")
    return "" if text == "(empty)" else text, code


def places() -> list[Path]:
    """Where Gemini CLI keeps its chats. Under macOS's sandbox they go to the cache folder."""
    home = place("GEMINI_CLI_HOME", "")
    return [home / ".gemini" / "tmp", *home.glob(".cache/.gemini/tmp")]


adapter = Adapter("gemini", sniff, parse, places)
