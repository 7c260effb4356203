"""What is particular to each coding agent's log."""

import json
import sqlite3

import adapter_samples as samples
import pytest
from adapter_samples import PLAYBOOK, STORY, brief, claude_row, codex_row, ident, load, write
from msgspec.structs import replace

from sleeptime.adapters.adapter import installed
from sleeptime.adapters.formats import opencode
from sleeptime.adapters.tailer import reader
from sleeptime.adapters.tailer.reader import read_all
from sleeptime.playbook.trace import steps

DECLINE = "The user doesn't want to proceed with this tool use."


@pytest.fixture
def read(tmp_path):
    return lambda *logs: load(*(write(tmp_path / f"{n}.jsonl", log) for n, log in enumerate(logs)))


@pytest.mark.parametrize(
    ("content", "flags", "expected"),
    [
        ("<ide_opened_file>a.py</ide_opened_file>fix it", {}, [("user", "fix it")]),
        ("<div> is misplaced", {}, [("user", "<div> is misplaced")]),
        (
            "<command-name>/goal</command-name><command-args>ship</command-args>",
            {},
            [("user", "/goal ship")],
        ),
        ("<command-name>/exit</command-name>", {}, []),
        ("<local-command-stdout>Bye</local-command-stdout>", {}, []),
        ("[Request interrupted by user]", {}, []),
        ("Always use tabs", {"isMeta": True}, []),
        ("Always use tabs", {"isCompactSummary": True}, []),
        ("Always use tabs", {"isSidechain": True}, [("injected", "Always use tabs")]),
        ("Done", {"origin": {"kind": "task-notification"}}, [("injected", "Done")]),
        ("Operation stopped by hook: no", {}, [("injected", "Operation stopped by hook: no")]),
        (f"<system-reminder>{PLAYBOOK}</system-reminder>", {}, [("delivery", "st-00012")]),
    ],
)
def test_claude_tells_typed_words_from_injected_text(read, content, flags, expected):
    assert brief(read([claude_row("s", 1, "user", content, **flags)])[1]) == expected


@pytest.mark.parametrize(
    ("tool", "text", "expected"),
    [
        ("Edit", "<tool_use_error>Read it first</tool_use_error>", [("failed", "Read it first")]),
        ("Edit", "Sibling tool call errored", [("cancelled", "Sibling tool call errored")]),
        (
            "Edit",
            f"{DECLINE} the user said:\nuse uv",
            [("declined", f"{DECLINE} "), ("user", "use uv")],
        ),
        *(
            (
                tool,
                f"{DECLINE} the user said:\nuse uv",
                [("declined", f"{DECLINE} "), ("injected", "use uv")],
            )
            for tool in ("mcp__a__b", "WebFetch", "ReadMcpResourceTool", "Task", "NewTool")
        ),
        ("Bash", "Exit code 1\nthe user said: use uv", [("failed", "the user said: use uv")]),
    ],
)
def test_claude_tells_a_failure_from_a_declined_call(read, tool, text, expected):
    call = {"type": "tool_use", "id": "t", "name": tool, "input": {}}
    result = {"type": "tool_result", "tool_use_id": "t", "is_error": True, "content": text}
    _, events = read(
        [claude_row("s", 1, "assistant", [call]), claude_row("s", 2, "user", [result])]
    )
    assert brief(events)[1:] == expected


def answered(answer, tool="AskUserQuestion", notes="", several=False, **flags):
    options = [{"label": label} for label in ("Yes", "Yes, always use npm", "yarn")]
    asked = {"questions": [{"question": "Which?", "options": options, "multiSelect": several}]}
    details = asked | {"answers": {"Which?": answer}, "annotations": {"Which?": {"notes": notes}}}
    text = f'User has answered your questions: "Which?"="{answer}" user notes: {notes}.'
    call = {"type": "tool_use", "id": "t", "name": tool, "input": asked}
    result = {"type": "tool_result", "tool_use_id": "t", "content": text}
    return [
        claude_row("s", 1, "assistant", [call]),
        claude_row("s", 2, "user", [result], toolUseResult=details, **flags),
    ]


@pytest.mark.parametrize(
    ("log", "typed"),
    [
        (answered("Always use pnpm."), ["Always use pnpm."]),
        (answered("Yes, but never on main"), ["Yes, but never on main"]),
        (answered("Yes, always use npm"), []),
        (answered("Yes, always use npm, yarn", several=True), []),
        (answered("yarn, never bun", several=True), ["never bun"]),
        (answered("yarn", notes="Never use npm."), ["Never use npm."]),
        (answered("Use pnpm.", notes="Use pnpm."), ["Use pnpm."]),
        (answered("Always use pnpm.", tool="mcp__a__AskUserQuestion"), []),
        (answered("Always use pnpm.", entrypoint="sdk-cli"), []),
    ],
)
def test_claude_counts_a_typed_answer_as_the_users_words_but_not_a_picked_option(read, log, typed):
    _, result, *rest = read(log)[1]
    assert [event.text for event in rest if event.kind == "user"] == typed
    assert not any(words in result.text for words in typed)


@pytest.mark.parametrize(
    ("flags", "owner", "parent"),
    [
        ({}, True, ""),
        ({"entrypoint": "cli"}, True, ""),
        ({"entrypoint": "sdk-cli"}, False, ""),
        ({"isSidechain": True, "agentId": "a1"}, False, "s"),
    ],
)
def test_claude_has_an_owner_only_when_interactive(read, flags, owner, parent):
    [session] = read([claude_row("s", 1, "user", "hi", **flags)])[0].values()
    assert (session["owner"], session["parent"], session["folder"]) == (owner, parent, "/app")


def test_a_script_that_continues_the_owners_session_is_not_the_owner(read):
    rows = [
        claude_row("s", n, "user", "hi", entrypoint=way) for n, way in enumerate(["cli", "sdk-cli"])
    ]
    assert brief(read(rows)[1]) == [("user", "hi"), ("injected", "hi")]


def test_a_claude_fork_adds_only_its_new_work(read):
    first = samples.claude("a")
    fork = [row | {"sessionId": "b"} for row in first] + [claude_row("b", 7, "user", "More")]
    assert brief(read(first, fork)[1]) == [*STORY, ("user", "More")]


@pytest.mark.parametrize("second_header", [True, False])
def test_a_codex_fork_adds_only_its_new_work(read, second_header):
    first = samples.codex("a")
    replay = [row | {"timestamp": "2026-04-01T10:00:00Z"} for row in first[not second_header :]]
    more = codex_row("event_msg", type="user_message", message="More")
    sessions, events = read(
        first, [codex_row("session_meta", id="b", forked_from_id="a"), *replay, more]
    )
    assert brief(events) == [*STORY, ("user", "More")]
    assert (events[-1].session, sessions["b"]["parent"]) == ("b", "a")


def test_codex_exec_has_no_owner(read):
    sessions, _ = read([codex_row("session_meta", id="a", source="exec"), *samples.codex("a")[1:]])
    assert not sessions["a"]["owner"]


def item(**payload):
    return codex_row("response_item", **payload) | {"ordinal": 1}


def execution(command, code):
    ran = {"type": "CommandExecution", "id": ident(command), "command": ["zsh", "-lc", command]}
    return codex_row(
        "event_msg",
        type="item_completed",
        item=ran | {"exit_code": code, "aggregated_output": "out"},
    )


@pytest.mark.parametrize("commands", [["false"], ["false", "true"]])
def test_codex_code_mode_counts_each_command_once(read, commands):
    script = "".join(f'text(await tools.exec_command({{cmd:"{each}"}}));' for each in commands)
    _, events = read(
        [
            codex_row("session_meta", id="a"),
            item(type="custom_tool_call", call_id="c", name="exec", input=script),
            *(execution(each, int(each == "false")) for each in commands),
            item(type="custom_tool_call_output", call_id="c", output="Script completed\nOutput:\n"),
        ]
    )
    expected = [("call", "false"), ("failed", "out"), ("call", "true"), ("ok", "out")]
    assert brief(events) == expected[: 2 * len(commands)]


def test_a_slow_codex_command_fails_and_not_the_poll_that_saw_it(read):
    _, events = read(
        [
            codex_row("session_meta", id="a"),
            item(
                type="function_call", call_id="c", name="exec_command", arguments='{"cmd":"make"}'
            ),
            item(
                type="function_call_output",
                call_id="c",
                output="Chunk ID: 1\nProcess running with session ID 7\nOutput:\n",
            ),
            item(
                type="function_call", call_id="d", name="write_stdin", arguments='{"session_id":7}'
            ),
            item(
                type="function_call_output",
                call_id="d",
                output="Chunk ID: 2\nProcess exited with code 2\nOutput:\nboom",
            ),
        ]
    )
    assert [
        (s.call.text, s.result.text, s.result.exit_code) for s in steps(events) if s.failed
    ] == [("make", "boom", 2)]


def test_a_slow_codex_script_ends_in_its_poll_where_there_are_no_items(read):
    def script(call, code, **result):
        output = f"Script completed\nOutput:\n{json.dumps(result)}"
        return [
            codex_row(
                "response_item", type="custom_tool_call", call_id=call, name="exec", input=code
            ),
            codex_row("response_item", type="custom_tool_call_output", call_id=call, output=output),
        ]

    _, events = read(
        [
            codex_row("session_meta", id="a"),
            *script("c", 'await tools.exec_command({cmd: "make"})', session_id=7, output=""),
            *script("d", "await tools.write_stdin({session_id: 7})", exit_code=2, output="boom"),
        ]
    )
    assert [(s.call.text, s.result.text) for s in steps(events) if s.failed] == [("make", "boom")]


def test_copilot_counts_typed_answers_and_feedback_as_the_users_words(read):
    def call(id, tool, **result):
        return [
            ("tool.execution_start", {"toolCallId": id, "toolName": tool}),
            ("tool.execution_complete", {"toolCallId": id, **result}),
        ]

    rows = samples.copilot_rows(
        "a",
        ("session.start", {"sessionId": "a"}),
        ("user.message", {"content": "Be brief", "source": "skill-style"}),
        *call("1", "ask_user", result={"content": "User responded: Use pnpm"}),
        *call("2", "ask_user", result={"content": "User selected: npm"}),
        *call("3", "web_fetch", result={"content": "User responded: Use curl"}),
        ("permission.completed", {"result": {"feedback": "Never push"}}),
    )
    assert [e.text for e in read(rows)[1] if e.kind == "user"] == ["Use pnpm", "Never push"]


@pytest.mark.parametrize("code", ["2", 2.0])
def test_an_exit_code_may_be_text_or_have_a_point(read, code):
    [export] = samples.opencode("a")
    export["messages"][1]["parts"][0]["state"]["metadata"]["exit"] = code
    assert brief(read([export])[1]) == STORY


def test_copilot_says_where_a_session_has_moved(read):
    moved = ("session.context_changed", {"cwd": "/private"})
    rows = samples.copilot_rows("a", moved, ("user.message", {"content": "Hi"}))
    assert [event.folder for event in read(rows)[1]] == ["/private"]


def test_pi_gives_the_calls_that_a_script_made(read):
    call = {"id": "c/1", "name": "bash", "arguments": {"command": "make"}, "status": "error"}
    nested = {"calls": [call | {"error": "boom\n\nCommand exited with code 2"}]}
    result = {"role": "toolResult", "toolCallId": "c", "content": "", "nestedCalls": nested}
    _, events = read([samples.pi("a")[0], {"type": "message", "message": result}])
    assert [(s.call.text, s.result.text, s.failed) for s in steps(events)] == [
        ("make", "boom", True)
    ]


@pytest.mark.parametrize(
    ("variable", "agent"),
    [
        ("OPENCODE_DB", "opencode"),
        ("PI_CODING_AGENT_SESSION_DIR", "pi"),
        ("COPILOT_HOME", "copilot"),
    ],
)
def test_a_variable_moves_an_agents_logs(variable, agent, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    assert installed()[agent].places()[0].is_relative_to(tmp_path / "moved")


@pytest.mark.parametrize(
    ("rewards", "outcome"), [('{"reward": 0, "speed": 1}', 0), ('{"tests": 0}', 0), ("{", 1)]
)
def test_harbors_json_reward_outranks_its_text(rewards, outcome, tmp_path):
    (tmp_path / "verifier").mkdir()
    (tmp_path / "verifier/reward.txt").write_text("1\n")
    (tmp_path / "verifier/reward.json").write_text(rewards)
    sessions, _ = load(write(tmp_path / "agent/trajectory.json", samples.atif("a")))
    assert sessions["a"]["outcome"] == outcome


@pytest.mark.parametrize(
    ("other", "reported"),
    [
        ({"event": "tool.invoked", "detail": {"command": "ls"}}, True),
        ({"role": "assistant", "content": "On it", "toolInvocations": [{"args": "ls"}]}, True),
        ({"step": {"tool": "shell", "line": "ls"}}, True),
        ({"role": "assistant", "content": "Hi", "tool_calls": [], "tokens": {"tool": 3}}, False),
    ],
)
def test_a_log_of_calls_that_gives_none_is_reported(other, reported, tmp_path):
    log = write(tmp_path / "log.jsonl", [{"role": "user", "content": "Hello"}, *[other] * 5])
    [reading] = read_all(log)
    assert ("tool calls" in reading.position.problem) == reported


def test_a_file_that_the_fallback_took_goes_to_its_new_adapter(tmp_path):
    [first] = read_all(write(tmp_path / "log.jsonl", samples.copilot("a")))
    state = json.loads(first.position.state) | {"release": "old", "format": "chat"}
    again = reader.read(replace(first.position, state=json.dumps(state)))
    assert (again.position.format, brief(again.events)) == ("copilot", STORY)


def test_gemini_finds_its_folder_and_notes_a_rewind(tmp_path):
    (tmp_path / ".project_root").write_text("/app\n")
    log = write(tmp_path / "chats" / "s.jsonl", [*samples.gemini("a"), {"$rewindTo": "1"}])
    sessions, events = load(log)
    assert sessions["a"]["folder"] == "/app"
    assert "rewound" in events[-1].text


def test_geminis_user_is_the_owner_only_if_its_history_of_typed_prompts_says_so(tmp_path):
    chats = [write(tmp_path / "chats" / f"{id}.jsonl", samples.gemini(id)) for id in "ab"]
    write(tmp_path / "logs.json", [[{"sessionId": "a", "message": samples.PROMPT}]])
    assert [each["owner"] for each in load(*chats)[0].values()] == [True, False]


def test_a_gemini_rewind_of_no_prompt_withdraws_nothing(read):
    assert brief(read([*samples.gemini("a"), {"$rewindTo": "9"}])[1]) == STORY


def test_a_gemini_document_and_its_twin_are_one_session(read):
    header, *lines, patch = samples.gemini("a")
    whole = header | {"messages": [lines[0], lines[2], lines[4], patch["$set"]["messages"][1]]}
    assert brief(read([whole], samples.gemini("a"))[1]) == STORY


def test_geminis_list_of_prompts_is_no_session(read):
    assert read([{"sessionId": "a", "messageId": 0, "type": "user", "message": "hi"}]) == ({}, [])


def test_a_pi_fork_adds_nothing_and_its_user_is_not_the_owner(read):
    entry = {
        "type": "message",
        "id": "0a1b2c3d",
        "message": {"role": "user", "content": "hi", "timestamp": 1770000000123},
    }
    fork = {
        "type": "session",
        "id": "b",
        "cwd": "/x/.openclaw/w",
        "parentSession": "/s/2026_a.jsonl",
    }
    sessions, events = read([{"type": "session", "id": "a", "cwd": "/app"}, entry], [fork, entry])
    assert brief(events) == [("user", "hi")]
    assert [(s["owner"], s["parent"]) for s in sessions.values()] == [(False, ""), (False, "a")]


@pytest.fixture
def database(tmp_path):
    """OpenCode's database, with its writer still connected."""
    writer = sqlite3.connect(tmp_path / "open code#.db", isolation_level=None)
    writer.executescript("""
        PRAGMA journal_mode = WAL;
        CREATE TABLE session (id PRIMARY KEY, parent_id, directory);
        CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
        CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_updated, data);
        INSERT INTO session VALUES ('a', NULL, '/app');
    """)
    for n, message in enumerate(samples.opencode("a")[0]["messages"]):
        name, time = message["info"]["id"], 10_000 * (n + 1)
        writer.execute(
            "INSERT INTO message VALUES (?, 'a', ?, ?, ?)",
            [name, time, time, json.dumps(message["info"])],
        )
        for part in message["parts"]:
            writer.execute(
                "INSERT INTO part VALUES (?, ?, 'a', ?, ?)",
                [part["id"], name, time, json.dumps(part)],
            )
    yield tmp_path / "open code#.db", writer
    writer.close()


def test_opencodes_database_export_and_storage_are_one_session(database, tmp_path):
    [export] = samples.opencode("a")
    parts = []
    for message in export["messages"]:
        name = message["info"]["id"]
        write(tmp_path / "message" / "a" / f"{name}.json", [message["info"]])
        for part in message["parts"]:
            stored = part | {"messageID": name, "sessionID": "a"}
            parts.append(write(tmp_path / "part" / name / f"{part['id']}.json", [stored]))
    assert brief(load(*parts)[1]) == brief(load(database[0])[1]) == STORY
    assert brief(load(database[0], write(tmp_path / "export.json", [export]), *parts)[1]) == STORY


def test_opencode_rows_resume_and_then_give_only_what_changed(database):
    path, writer = database
    state = {}

    def names(rows):
        return [row["messages"][0]["info"]["id"] for row in rows]

    assert names([next(opencode.rows(path, state))]) == ["msg_0"]
    assert names(opencode.rows(path, state)) == ["msg_1"]
    assert "msg_0" not in names(opencode.rows(path, state))
    writer.execute("UPDATE part SET time_updated = 90000 WHERE message_id = 'msg_0'")
    assert "msg_0" in names(opencode.rows(path, state))


def test_reading_a_closed_database_leaves_its_folder_as_it_was(database, tmp_path):
    path, writer = database
    writer.close()
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    assert len(list(opencode.rows(path, {}))) == 2
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


def test_another_database_gives_no_rows(database):
    database[1].execute("DROP TABLE part")
    assert list(opencode.rows(database[0], {})) == []


def test_opencode_holds_back_what_is_still_being_written(read):
    [export] = samples.opencode("a")
    reply = export["messages"][1]
    del reply["info"]["time"]["completed"]
    reply["parts"][1]["state"]["status"] = "running"
    assert brief(read([export])[1]) == STORY[:4]
