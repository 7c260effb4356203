"""Codex's tool calls. One call may be logged up to three ways, and end long after it returns."""

import re
from typing import Any

from ...playbook.trace import Ending, Kind
from ..adapter import Record
from ..entry import Entry
from ..fields import (
    decoded,
    digest,
    first,
    integer,
    is_random,
    listed,
    mapping,
    remember,
    string,
    text_of,
)
from .results import verdict

State = dict[str, Any]

CALLS = ("function_call", "custom_tool_call", "local_shell_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output")
COMMANDS = ("CommandExecution", "exec_command_end")
HEADERS = ("Chunk ID: ", "Exit code: ", "Wall time", "Command: ", "Script ")
EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})$", re.M)
RUNNING = re.compile(r"^(?:Process running with session|Script running with cell) ID (\w+)$", re.M)
DECLINED = re.compile(
    r".{0,200}(rejected by (the )?user|user rejected)|(command|tool call) blocked by \w+ hook", re.I
)
CANCELLED = re.compile(r"aborted( by user|$)|user cancelled")
FAILED = re.compile(
    r"(apply_patch verification|exec_command|write_stdin|shell|tool call) (failed|error)"
    r"|failed (to|in) |execution error|unsupported (custom tool )?call|patch rejected"
    r"|approval policy is|command timed out|unable to |err(or)?: "
)
SCRIPTED_FOLDER = re.compile(r'\bworkdir"?\s*:\s*"([^"]+)"')
SCRIPTED_COMMAND = re.compile(
    r'tools\.exec_command\(\s*\{\s*"?cmd"?\s*:\s*("(?:[^"\\]|\\.)*+")\s*[,}]'
)
SCRIPTED_POLL = re.compile(r'tools\.write_stdin\(\s*\{\s*"?session_id"?\s*:\s*(\d+)')
KILLED = -1
"""The exit code of a command that was still running when Codex stopped it."""


def add(entry: Entry, kind: str, item: Record, state: State, *, paginated: bool) -> None:
    """Add the call or the result that an item holds, unless another has already told of it."""
    call = string(first(item, "call_id", "id"))
    if kind in CALLS:
        _call(entry, call, item, state, paginated=paginated)
    elif kind in OUTPUTS:
        _output(entry, call, item.get("output"), state, paginated=paginated)
    elif kind in COMMANDS and string(item.get("source")).lower() not in ("user_shell", "usershell"):
        _command(entry, call, item, state)
    elif kind in ("McpToolCall", "mcp_tool_call_end"):
        asked = mapping(item.get("invocation")) or item
        if call not in state["calls"]:
            tool = f"mcp__{string(asked.get('server'))}__{string(asked.get('tool'))}"
            _open(entry, call, tool, asked.get("arguments"), state)
        result = mapping(item.get("result"))
        error = string(result.get("Err") or mapping(item.get("error")).get("message"))
        result = mapping(result.get("Ok")) or result
        ending = _ending(error, Ending.FAILED) if error else verdict(item) or verdict(result)
        _close(entry, call, error or text_of(result.get("content")), ending, None, state)
    elif kind == "FileChange" and call not in state["calls"]:
        _open(entry, call, "apply_patch", {"files": list(mapping(item.get("changes")))}, state)
        _close(entry, call, string(first(item, "stderr", "stdout")), verdict(item), None, state)


def _command(entry: Entry, call: str, item: Record, state: State) -> None:
    """Add the end of a command. A slow one ends while other calls run, so order says nothing."""
    code, ending = integer(item.get("exit_code")), verdict(item)
    if call not in state["calls"]:
        arguments = {"cmd": item.get("command"), "cwd": item.get("cwd")}
        mark = digest((listed(item.get("command")) or [item.get("command")])[-1])
        alike = [each for each, command in _commands(state).items() if command == mark]
        running = state["running"].pop(string(item.get("process_id")), "")
        started = running or (alike[-1] if alike else "")
        if not started:
            _open(entry, call, "exec_command", arguments, state)
        elif not state["script"]:
            _advance(call, arguments, state)
        if started and code == KILLED and started != state["script"]:
            code, ending = None, Ending.CANCELLED
        call, state["script"] = started or call, ""
    text = string(first(item, "aggregated_output", "formatted_output", "stderr", "stdout"))
    _close(entry, call, text, ending, code, state)


def _commands(state: State) -> dict[str, str]:
    """A hash of the command of each script that runs just one, until that command ends."""
    return state.setdefault("commands", {})


def _advance(call: str, arguments: object, state: State) -> str:
    """A call's key, which the keys of the messages after it are made from."""
    state["said"] = ""
    state["chain"] = call if is_random(call) else digest(state["chain"], call, arguments)
    return state["chain"]


def _open(entry: Entry, call: str, tool: str, arguments: object, state: State) -> None:
    entry.key = _advance(call, arguments, state)
    remember(state["calls"], call, entry.key)
    entry.call(call, tool, arguments)


def _close(
    entry: Entry, call: str, text: str, ending: Ending | None, code: int | None, state: State
) -> None:
    if key := state["calls"].get(call):
        state["calls"][call] = ""
        _commands(state).pop(call, None)
        result = Entry(entry.session, f"{key}/result", entry.at)
        result.result(call, text, ending or Ending.OK, code)
        entry.events += result.events


def _call(entry: Entry, call: str, item: Record, state: State, *, paginated: bool) -> None:
    tool = string(item.get("name")) or "shell"
    arguments = decoded(first(item, "arguments", "input", "action"))
    state["script"] = ""
    if tool == "exec" and isinstance(arguments, str):
        # In code mode the call is JavaScript, which "completes" even when its commands fail.
        found = SCRIPTED_COMMAND.search(arguments) if arguments.count("tools.") == 1 else None
        if found and (command := listed(decoded(f"[{found[1]}]"))):
            folder = SCRIPTED_FOLDER.search(arguments)
            arguments = {"cmd": command[0], "cwd": folder and folder[1]}
            tool, state["script"] = "exec_command", call
            remember(_commands(state), call, digest(command[0]))
        elif paginated and "tools." in arguments:
            return  # each of its calls follows as an item
        elif arguments.count("tools.") == 1 and (poll := SCRIPTED_POLL.search(arguments)):
            remember(state["running"], call, state["running"].get(poll[1], ""))
    elif tool in ("write_stdin", "wait"):
        process = string(first(mapping(arguments), "session_id", "cell_id"))
        remember(state["running"], call, state["running"].get(process, ""))
    _open(entry, call, tool, arguments, state)


def _output(entry: Entry, call: str, output: object, state: State, *, paginated: bool) -> None:
    text, header, code = text_of(mapping(output).get("content", output)), "", None
    if text.startswith(HEADERS) and "\nOutput:" in text:
        header, _, text = text.partition("\nOutput:")
        code = int(found[1]) if (found := EXIT_CODE.search(header)) else None
    body = mapping(decoded(text.lstrip())) if not header or header.startswith("Script") else {}
    inner = integer(mapping(body.get("metadata", body)).get("exit_code"))
    if inner is not None and "output" in body:
        text, code = string(body["output"]), inner

    if header.startswith("Script failed"):
        text = text.lstrip().removeprefix("Script error:\n")
        ending = _ending(text, Ending.FAILED)
        if call not in state["calls"] and ending is Ending.FAILED:
            entry.key = digest(state["chain"], call)
            entry.say(Kind.REFUSAL, text)
    elif header or code == 0:
        ending = Ending.OK
    else:
        failed = FAILED.match(text) or mapping(output).get("success") is False
        ending = _ending(text, Ending.FAILED if failed else Ending.OK)

    # A slow command ends in the output of a later poll. The ending is the command's own.
    polled = state["running"].pop(call, "")
    if call == state["script"]:
        state["script"] = ""
    waiting = RUNNING.search(header)
    process = waiting[1] if waiting else string(body.get("session_id")) if "output" in body else ""
    scripted = call in _commands(state)
    runs_on = code is None and ending is Ending.OK and (scripted or header[:6] != "Script")
    if polled and code is not None:
        _close(entry, polled, text, ending, code, state)
        _close(entry, call, "", Ending.OK, None, state)
    elif runs_on and process and not polled:
        remember(state["running"], process, call)
    elif not (runs_on and scripted and paginated):  # or else its item is yet to come
        _close(entry, call, text, ending, code, state)


def _ending(text: str, otherwise: Ending) -> Ending:
    if DECLINED.match(text):
        return Ending.DECLINED
    return Ending.CANCELLED if CANCELLED.match(text) else otherwise
