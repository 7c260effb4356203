"""Claude Code's transcripts."""

import re
from pathlib import Path

from msgspec.structs import replace

from ...client.chat import CLAUDE_INTERACTIVE
from ...playbook.trace import Ending, Event, Kind, Session
from .. import turns
from ..adapter import Adapter, Log, Record
from ..entry import Entry, cut, inside
from ..fields import (
    digest,
    integer,
    is_random,
    listed,
    mapping,
    mappings,
    moment,
    place,
    remember,
    string,
    text_of,
)

ROWS = ("user", "assistant", "attachment")
EXIT_CODE = re.compile(r"(?:Error: )?Exit code:? (-?\d{1,9})\b\n?")
DECLINED = re.compile(
    r"The user doesn't want to|User rejected|Claude requested permissions"
    r"|Permission (for this|to use)|This (Bash )?command .{0,80}requires? approval"
)
HOOK_DENIAL = re.compile(r"(Hook )?PreToolUse:\S+ (hook error: |denied )")
TASK_CODE = re.compile(r"exit code (-?\d{1,9})\)?\Z")
TASK_ENDINGS = {"completed": Ending.OK, "failed": Ending.FAILED, "killed": Ending.CANCELLED}
CANCELLED = ("[Request interrupted", "Sibling tool call errored", "Cancelled: ", "Interrupted by")
USER_SAID = re.compile(r"(?:the user said|following reason for the rejection):\s*")
QUESTION = "AskUserQuestion"
OWN_TOOLS = re.compile(
    rf"Bash|Read|Write|(Multi|Notebook)?Edit|Glob|Grep|(Enter|Exit)PlanMode|{QUESTION}"
)
"""Claude Code itself words how their errors begin. Any other tool's could imitate a decline."""
NOT_TYPED = (
    "Implement the following plan:",
    "Stop hook feedback:",
    "Operation stopped by hook:",
    "The user wants to clarify these questions",
    "<teammate-message",
)
BOILERPLATE = re.compile(
    r"<(local-command|bash|ide|task|user-prompt|user-memory|tick|agent|channel)[-_ >]"
    r"|\[Request interrupted|Caveat: The messages below|This session is being continued from"
)
EDITOR_NOTICES = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")


def sniff(record: Record) -> bool:
    """A row of the transcript's tree, or of what `claude -p` prints."""
    if "parentUuid" in record and "type" in record:
        return True
    ids = ("sessionId", "uuid", "parent_tool_use_id")
    said = record.get("type") in ("user", "assistant") and bool(mapping(record.get("message")))
    return any(name in record for name in ids) and (said or record.get("subtype") == "init")


def parse(record: Record, log: Log) -> list[Session | Event]:
    """The events of one row, after its session if that is new."""
    row = record.get("type")
    if row not in ROWS:
        return []
    state = log.state
    main = string(record.get("sessionId") or record.get("session_id")) or state.get("main")
    state["main"] = main = main or log.path.name.partition(".")[0]
    session = main
    if record.get("isSidechain") or record.get("parent_tool_use_id"):
        agent = string(record.get("agentId") or record.get("parent_tool_use_id"))
        session = f"{main}-agent-{agent or 'side'}"

    # A fork keeps the uuids of the rows that it copies.
    key = string(record.get("uuid"))
    if not is_random(key):
        key = digest(session, record)
    entry = Entry(session, key, moment(record.get("timestamp")))
    state["linked"] = bool(state.get("linked") or record.get("parentUuid"))
    message = record.get("message")
    content = mapping(message).get("content", message)
    # A script may continue the owner's session with `claude -p`.
    typed = session == main and (state.get("owned") != main or _interactive(record))
    if row == "assistant":
        if mapping(message).get("model") != "<synthetic>":
            _reply(content, entry, log)
    elif row == "user":
        _turn(content, record, entry, log, typed=typed)
        _branch(record, entry, log)
    else:
        content = mapping(record.get("attachment")).get("prompt")
        _attachment(mapping(record.get("attachment")), entry, typed=typed)
    if row != "assistant" and state.get("background"):
        _background(text_of(content), mapping(record.get("toolUseResult")), entry, log)

    # The first folder names the project: later ones follow the agent's `cd`.
    placed: dict[str, bool] = state.setdefault("placed", {})
    folder = string(record.get("cwd"))
    if placed.get(session):
        return [*(replace(event, folder=folder) for event in entry.events)]
    remember(placed, session, bool(folder))
    parent = string(mapping(record.get("forkedFrom")).get("sessionId"))
    owner = session == main and _interactive(record)
    if owner:
        state["owned"] = main
    about = Session(session, "claude", folder, "", parent if session == main else main, owner=owner)
    return [about, *entry.events]


def _branch(record: Record, entry: Entry, log: Log) -> None:
    """A prompt with the same parent as an earlier one replaces it, and the turns after it."""
    kinds = {event.kind for event in entry.events}
    if Kind.USER not in kinds or "parentUuid" not in record:
        return
    name = digest(entry.session, record["parentUuid"])[:10]
    # The results of parallel calls may share a parent, and a converted log may link nothing.
    if Kind.RESULT in kinds or (turns.recent(log) and not log.state.get("linked")):
        name = turns.label(entry)
    replaced = turns.since(name, log) if turns.recent(log).get(name) != turns.label(entry) else []
    entry.events[:0] = turns.rewind(entry.session, f"{entry.key}/rewind", replaced, log)
    turns.note(entry, name, log)


def _background(text: str, details: Record, entry: Entry, log: Log) -> None:
    """Hold back the result of a command in the background until a notice or a poll ends it."""
    held: dict[str, list[str]] = log.state["background"]
    keys = {key for _, key in held.values()}
    entry.events = [event for event in entry.events if event.key not in keys]
    task = mapping(details.get("task"))
    if text.startswith("<task-notification>"):
        code = TASK_CODE.search(inside(text, "summary"))
        task = {"task_id": inside(text, "task-id"), "status": inside(text, "status")}
        task |= {"exitCode": code and int(code[1])}
    name, ending = string(task.get("task_id")), TASK_ENDINGS.get(string(task.get("status")))
    if ending and name in held:
        call, key = held.pop(name)
        entry.result(call, string(task.get("output")), ending, integer(task.get("exitCode")))
        entry.events[-1] = replace(entry.events[-1], key=key)


def _interactive(record: Record) -> bool:
    # Only the output of `claude -p` spells the id as session_id alone.
    printed = "session_id" in record and "sessionId" not in record
    return not printed and (record.get("entrypoint") or "cli") in CLAUDE_INTERACTIVE


def _reply(content: object, entry: Entry, log: Log) -> None:
    entry.say(Kind.AGENT, text_of(content))
    for block in mappings(content):
        if block.get("type") == "tool_use":
            call, tool = string(block.get("id")), string(block.get("name"))
            entry.call(call, tool, block.get("input"))
            if OWN_TOOLS.fullmatch(tool):
                remember(log.state.setdefault("tools", {}), call, tool)


def _turn(content: object, record: Record, entry: Entry, log: Log, *, typed: bool) -> None:
    texts: list[str] = []
    for block in listed(content) or [content]:
        if mapping(block).get("type") == "tool_result":
            _result(mapping(block), record, entry, log, typed=typed)
        else:
            texts.append(text_of(block))
    if not texts or record.get("isCompactSummary"):
        return
    if record.get("isMeta"):
        text = entry.told("\n".join(texts))
        if text.startswith(NOT_TYPED):
            entry.say(Kind.INJECTED, text)
        return
    typed = typed and not record.get("planContent") and _from_a_person(record)
    _prompt(texts, entry, typed=typed)


def _from_a_person(record: Record) -> bool:
    origin = mapping(record.get("origin")).get("kind", "human")
    return origin in ("human", "cli") and record.get("promptSource") != "system"


def _prompt(texts: list[str], entry: Entry, *, typed: bool) -> None:
    texts = [cut(entry.told(text), *EDITOR_NOTICES).strip() for text in texts]
    text = "\n".join(text for text in texts if not BOILERPLATE.match(text)).strip()
    if text.startswith("<command-"):
        words = inside(text, "command-args").strip()
        text = words and f"{inside(text, 'command-name')} {words}"
    entry.say(Kind.USER if typed and not text.startswith(NOT_TYPED) else Kind.INJECTED, text)


def _result(block: Record, record: Record, entry: Entry, log: Log, *, typed: bool) -> None:
    call, text = string(block.get("tool_use_id")), text_of(block.get("content"))
    tool = log.state.get("tools", {}).pop(call, "")
    if not block.get("is_error"):
        answers = _answers(mapping(record.get("toolUseResult"))) if tool == QUESTION else []
        # Left in the result, the user's words would count as a tool's output.
        for answer in answers:
            text = text.replace(f'{answer}"', '…"').replace(f"notes: {answer}", "notes: …")
        entry.result(call, text)
        if task := string(mapping(record.get("toolUseResult")).get("backgroundTaskId")):
            remember(log.state.setdefault("background", {}), task, [call, entry.events[-1].key])
        for answer in answers:
            _prompt([answer], entry, typed=typed)
        return
    text = text.removeprefix("<tool_use_error>").replace("</tool_use_error>", "", 1)
    if HOOK_DENIAL.match(text):
        entry.result(call, text, Ending.DECLINED)
        return
    if DECLINED.match(text):
        notice, *words = USER_SAID.split(text, maxsplit=1)
        entry.result(call, notice, Ending.DECLINED)
        said = "".join(words).partition("\n\nNote: The user's next message")[0]
        _prompt([said], entry, typed=typed and bool(tool))
        return
    code = None
    if found := EXIT_CODE.match(text):
        code, text = int(found[1]), text[found.end() :]
    entry.result(
        call, text, Ending.CANCELLED if text.startswith(CANCELLED) else Ending.FAILED, code
    )


def _answers(result: Record) -> list[str]:
    """What the user typed in answer to questions. The options on offer are the agent's words."""
    found: list[str] = []
    for question in mappings(result.get("questions")):
        asked = string(question.get("question"))
        answer = f"{string(mapping(result.get('answers')).get(asked))}, "
        labels = [
            f"{string(option.get('label'))}, " for option in mappings(question.get("options"))
        ]
        # Several choices are joined by commas, with anything typed last.
        while picked := max(filter(answer.startswith, labels), key=len, default=""):
            if answer != picked and not question.get("multiSelect"):
                break
            answer = answer.removeprefix(picked)
        notes = mapping(mapping(result.get("annotations")).get(asked)).get("notes")
        found += [answer.removesuffix(", "), string(notes)]
    return list(dict.fromkeys(filter(None, found)))


def _attachment(attachment: Record, entry: Entry, *, typed: bool) -> None:
    match attachment.get("type"):
        case "queued_command" if attachment.get("commandMode", "prompt") == "prompt":
            typed = typed and not attachment.get("isMeta") and _from_a_person(attachment)
            _prompt([text_of(attachment.get("prompt"))], entry, typed=typed)
        case "hook_blocking_error":
            error = mapping(attachment.get("blockingError"))
            entry.say(Kind.INJECTED, string(error.get("blockingError")))
        case "hook_additional_context" | "hook_success":
            entry.told(text_of(attachment.get("content")))
        case "instructions" | "nested_memory":
            for file in mappings(attachment.get("files") or attachment.get("content")):
                entry.told(string(file.get("content")))
        case _:
            pass


def places() -> list[Path]:
    """Where Claude Code keeps its transcripts."""
    return [place("CLAUDE_CONFIG_DIR", ".claude") / "projects"]


adapter = Adapter("claude", sniff, parse, places)
