"""GitHub Copilot CLI's session events."""

import re
from pathlib import Path

from msgspec.structs import replace

from ...playbook.trace import Ending, Event, Kind, Session
from .. import turns
from ..adapter import Adapter, Log, Record
from ..entry import Entry
from ..fields import digest, integer, is_random, mapping, moment, place, remember, string

TYPES = re.compile(r"(session|user|assistant|system|tool|hook)\.[a-z_]+")
GUIDANCE = re.compile(r'\n\nTool "[^"\n]+" \w+\. Additional guidance from \w+ hooks:\n')
EXITED = re.compile(r"<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,9})>\Z")
RUNNING = re.compile(r"<command [\w ]*with (?:shellId|id): ([^\s>]+)( stopped>)?[^<]*\Z")
POLL = re.compile(r"(read|write|stop)_(bash|powershell)")
ENDINGS = {"denied": Ending.DECLINED, "rejected": Ending.DECLINED, "aborted": Ending.CANCELLED}
ANSWER = "User responded: "
HEADLESS = "non-interactive mode"


def sniff(record: Record) -> bool:
    """An event: a dotted type, its data, and a link to the event before."""
    return bool(TYPES.fullmatch(string(record.get("type")))) and {"data", "parentId"} <= {*record}


def parse(record: Record, log: Log) -> list[Session | Event]:
    """The events of one line."""
    kind, data, state = string(record.get("type")), mapping(record.get("data")), log.state
    if not TYPES.fullmatch(kind) and not kind.startswith(("permission.", "subagent.")):
        return []
    found: list[Session | Event] = []
    if kind == "session.start" or "session" not in state:
        found.append(_header(data, log))
    main = session = state["session"]
    if subagent := string(record.get("agentId") or data.get("parentToolCallId")):
        session = f"{main}-agent-{subagent}"
        found.append(Session(session, "copilot", parent=main))
    key = string(record.get("id"))
    key = key if is_random(key) else digest(session, record)
    entry = Entry(session, key, moment(record.get("timestamp")))
    typed = not subagent and not state.get("scripted")

    match kind:
        # Only the terminal interface picks its model before the first prompt. The SDK does not.
        case "session.model_change" if typed and not state.get("prompted"):
            if data.get("source", "startup") == "startup":
                state["owned"] = True
                found.append(Session(main, "copilot", owner=True))
        case "session.resume":
            state |= {"scripted": False, "resumed": ""}
            state["folder"] = string(mapping(data.get("context")).get("cwd"))
        case "session.context_changed":
            state["folder"] = string(data.get("cwd"))
        case "system.message":
            prompt = entry.told(string(data.get("content")))
            # `copilot -p` may continue the owner's session, and says so only after its prompt.
            if not subagent and state.get("owned") and HEADLESS in prompt[:300]:
                state["scripted"] = True
                entry.events += turns.rewind(
                    main, f"{key}/rewind", turns.since(state.get("resumed", ""), log), log
                )
        case "user.message":
            entry.told(string(data.get("transformedContent")))
            typed = typed and data.get("source") in (None, "user")
            typed = typed and not data.get("isAutopilotContinuation")
            entry.say(Kind.USER if typed else Kind.INJECTED, string(data.get("content")))
            turns.note(entry, key, log)
            state |= {"prompted": True, "resumed": state.get("resumed") or key}
        case "assistant.message":
            entry.say(Kind.AGENT, string(data.get("content")))
        case "hook.end" if data.get("hookType") in ("sessionStart", "postToolUseFailure"):
            entry.told(string(mapping(data.get("output")).get("additionalContext")))
        case "permission.completed":
            feedback = string(mapping(data.get("result")).get("feedback"))
            entry.say(Kind.USER if typed else Kind.INJECTED, feedback)
        case "tool.execution_start":
            _call(data, entry, log)
        case "tool.execution_complete":
            _result(data, entry, log, typed=typed)
        case "system.notification":
            # After a failure the agent reads the output, which ends the call with its error.
            notice = mapping(data.get("kind"))
            if notice.get("type") == "shell_completed" and notice.get("exitCode") == 0:
                _end(string(notice.get("shellId")), "", Ending.OK, 0, entry, log)
        case _:
            pass
    if folder := state.get("folder"):  # the session has left the folder that it started in
        return [*found, *(replace(e, folder=e.folder or folder) for e in entry.events)]
    return [*found, *entry.events]


def _header(data: Record, log: Log) -> Session:
    log.state.clear()
    session = log.state["session"] = string(data.get("sessionId")) or log.path.parent.name or "?"
    context = mapping(data.get("context"))
    host, name = string(context.get("repositoryHost")), string(context.get("repository"))
    remote = host and name and f"https://{host}/{name}"
    return Session(session, "copilot", string(context.get("cwd")), remote)


def _call(data: Record, entry: Entry, log: Log) -> None:
    call, tool = string(data.get("toolCallId")), string(data.get("toolName"))
    entry.call(call, tool, data.get("arguments"))
    shell = string(mapping(data.get("arguments")).get("shellId")) if POLL.fullmatch(tool) else ""
    remember(log.state.setdefault("calls", {}), call, [tool, shell])


def _result(data: Record, entry: Entry, log: Log, *, typed: bool) -> None:
    call = string(data.get("toolCallId"))
    tool, polled = log.state.get("calls", {}).pop(call, ("", ""))
    if data.get("success") is False:
        error = mapping(data.get("error"))
        text = string(error.get("message") or data.get("error"))
        entry.result(call, text, ENDINGS.get(string(error.get("code")), Ending.FAILED))
        return
    text, *guidance = GUIDANCE.split(string(mapping(data.get("result")).get("content")), 1)
    entry.told("".join(guidance))
    if tool == "ask_user" and text.startswith(ANSWER):
        entry.result(call, f"{ANSWER}…")
        entry.say(Kind.USER if typed else Kind.INJECTED, text.removeprefix(ANSWER))
        return
    if not polled and tool not in ("bash", "powershell"):
        entry.result(call, text)
        return

    # The last line is Copilot's own. A slow command ends in the result of a later poll.
    code, last = integer(mapping(data.get("shellExecution")).get("exitCode")), text.rfind("<")
    if exited := EXITED.match(text, last):
        code, text = int(exited[1]), text[:last]
    running = None if exited else RUNNING.match(text, last)
    if polled:
        stopped = bool(running and running[2])
        ending = Ending.CANCELLED if stopped else Ending.OK
        ended = (stopped or code is not None) and _end(polled, text, ending, code, entry, log)
        entry.result(call, "" if ended else text)
    elif running:
        remember(log.state.setdefault("running", {}), running[1], [call, entry.session])
    else:
        entry.result(call, text, Ending.OK, code)


def _end(shell: str, text: str, ending: Ending, code: int | None, entry: Entry, log: Log) -> bool:
    """End the call that started a shell, if it is still open."""
    if started := log.state.get("running", {}).pop(shell, None):
        result = Entry(started[1], f"{entry.key}/ended", entry.at)
        result.result(started[0], text, ending, code)
        entry.events += result.events
    return bool(started)


def places() -> list[Path]:
    """Where Copilot CLI keeps its sessions."""
    return [place("COPILOT_HOME", ".copilot") / "session-state"]


adapter = Adapter("copilot", sniff, parse, places)
