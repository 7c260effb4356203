"""The many ways in which home-made agents, benchmarks and telemetry log a run."""

import json
from pathlib import Path

import adapter_samples as samples
import pytest
from adapter_samples import PROMPT, STORY, brief, load, messages, otlp, write

from sleeptime.adapters.adapter import Log
from sleeptime.adapters.formats import otel
from sleeptime.adapters.tailer.reader import read_all
from sleeptime.playbook.trace import Event, user_key


@pytest.fixture
def read(tmp_path):
    return lambda *logs: load(*(write(tmp_path / f"{n}.jsonl", log) for n, log in enumerate(logs)))


def calls(**fields):
    """One line for each model call, as LiteLLM logs them."""
    said = messages()
    return [
        fields
        | {"id": f"r{n}", "messages": said[:n], "response": {"choices": [{"message": said[n]}]}}
        for n in (2, 4, 6)
    ]


@pytest.mark.parametrize(
    "records",
    [
        messages(),
        [messages()],
        [{"message": each} for each in messages()],
        [{"messages": messages()}],
        [[{"history": messages()}]],
        [{"runs": [{"conversation": messages()}]}],
        [{"messages": messages()[:n]} for n in range(1, 8)],
        [{"session_id": 1, "messages": messages()[:n]} for n in range(1, 8)],
        calls(),
        calls(session_id="a"),
    ],
)
def test_every_layout_gives_the_same_session(read, records):
    sessions, events = read(records, records)
    assert brief(events) == STORY
    assert len({event.session for event in events}) == 1
    assert not any(session["owner"] for session in sessions.values())


@pytest.mark.parametrize(
    "said",
    [
        [
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "1", "name": "find", "input": {"q": 1}}],
            },
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": "1", "is_error": True, "content": "no"}
                ],
            },
        ],
        [
            {
                "type": "function_call",
                "id": "fc",
                "call_id": "1",
                "name": "find",
                "arguments": '{"q": 1}',
            },
            {"type": "function_call_output", "call_id": "1", "output": '{"error": "no"}'},
        ],
        [
            {"role": "model", "parts": [{"functionCall": {"name": "find", "args": {"q": 1}}}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "find", "response": {"error": "no"}}}],
            },
        ],
        [
            {
                "type": "ai",
                "data": {
                    "type": "ai",
                    "content": "",
                    "tool_calls": [{"id": "1", "name": "find", "args": {"q": 1}}],
                },
            },
            {
                "type": "tool",
                "data": {"type": "tool", "content": "no", "tool_call_id": "1", "status": "error"},
            },
        ],
    ],
)
def test_each_vendors_blocks_are_read(read, said):
    _, events = read([{"messages": said}])
    assert brief(events) == [("call", '{"q":1}'), ("failed", "no")]
    assert (events[0].tool, events[0].call) == ("find", events[1].call)


@pytest.mark.parametrize(
    ("content", "flags", "ending"),
    [
        ("Error: no such user", {}, "failed"),
        ("KeyError: 'id'", {}, "failed"),
        ("Traceback (most recent call last):\n...", {}, "failed"),
        ("boom\nexit code: 3", {}, "failed"),
        ({"ok": False}, {}, "failed"),
        ({"status": "error", "message": "no"}, {}, "failed"),
        ("nope", {"is_error": True}, "failed"),
        ("nope", {"exit_code": 1}, "failed"),
        ("Error: a line of the file", {"is_error": False}, "ok"),
        ("Errors are listed below", {}, "ok"),
        ("GET /\nstatus: 404", {}, "ok"),
        ({"error": None, "rows": 3}, {}, "ok"),
        ({"payment": 7, "status": "failed"}, {}, "ok"),
        ("", {"status": "declined"}, "declined"),
    ],
)
def test_a_failure_is_told_by_flag_or_by_text(read, content, flags, ending):
    assert read([{"role": "tool", "content": content} | flags])[1][0].ending == ending


def test_a_later_line_gives_the_outcome(read):
    run = {
        "session_id": "a",
        "project": "shop",
        "task_id": 7,
        "truth": "42",
        "messages": messages(),
    }
    session = read([run, {"session_id": "a", "outcome": False}])[0]["a"]
    assert [session[name] for name in ("project", "task", "truth", "outcome")] == [
        "shop",
        "shop:7",
        "42",
        0,
    ]


def test_dropping_old_turns_from_the_history_doubles_no_call(read):
    said = json.loads(json.dumps(messages()))
    for n in (2, 4):
        said[n]["tool_calls"][0]["id"] = said[n + 1]["tool_call_id"] = samples.ident(n)
    lines = [{"session_id": "a", "messages": part} for part in (said[:6], said[:2] + said[4:])]
    assert brief(read(lines)[1]) == STORY


def test_trials_that_open_alike_are_separate_sessions_of_one_task(read):
    def trial(reply):
        return {
            "task_id": 1,
            "reward": 1,
            "traj": [*messages()[:-1], {"role": "assistant", "content": reply}],
        }

    sessions, events = read([trial("a")], [trial("b")])
    assert len(events) == 2 * len(STORY)
    assert len({session["task"] for session in sessions.values()}) == 1


def test_runs_in_one_file_are_told_apart_without_ids(read):
    said = [{"role": "system", "content": "Be brief."}, *messages()[1:]]
    other = [*said[:-1], {"role": "assistant", "content": "No."}]
    for records in ([{"messages": said}, {"messages": other}], said + other):
        _, events = read(records)
        assert [event.text for event in events].count(PROMPT) == 2
        assert len({event.session for event in events}) == 2


def test_the_system_prompt_opens_a_run_without_our_bullets(read):
    _, events = read([{"system": f"Be brief.\n{samples.PLAYBOOK}", "messages": messages()[1:]}])
    assert brief(events) == [("injected", "Be brief."), *STORY]


def test_a_growing_mini_swe_agent_run_is_read_once(read):
    said = [
        ("user", "Fix it"),
        ("assistant", "Two.\n```bash\nls\n```\n```bash\npwd\n```"),
        ("user", "Please always provide EXACTLY ONE action"),
        ("assistant", "One.\n```bash\nls x\n```"),
        (
            "user",
            "<returncode>2</returncode>\n<warning>\nToo long\n</warning>"
            "<output_head>\nno x\n</output_head>",
        ),
        ("assistant", "```bash\necho COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT\n```"),
        ("user", "diff --git"),
    ]
    said = [{"role": role, "content": content} for role, content in said]
    _, events = read(
        *([{"info": {"mini_version": "1"}, "messages": said[:n]}] for n in range(1, 8))
    )
    assert [kind for kind, _ in brief(events)] == [
        "user",
        "agent",
        "refusal",
        "agent",
        "call",
        "failed",
        "agent",
    ]
    assert (events[4].text, events[5].text, events[5].exit_code) == ("ls x", "Too long\n\nno x", 2)


def test_harbors_reward_is_the_outcome(tmp_path):
    write(tmp_path / "verifier" / "reward.txt", [1])
    sessions, _ = load(write(tmp_path / "agent" / "trajectory.json", samples.atif("a")))
    assert sessions["a"]["outcome"] == 1


def test_resent_spans_double_nothing_even_with_no_state():
    events = {}
    for record in samples.otel("a") * 2:
        for item in otel.parse(record, Log(Path(), {})):
            if isinstance(item, Event):
                events.setdefault(item.key, item)
    assert brief(events.values()) == STORY


def test_a_root_span_names_the_conversation_of_children_already_read(read):
    sessions, _ = read([*samples.otel("a"), otlp("a", 20, {"session.id": "talk"})])
    assert (sessions["a"]["parent"], sessions["a"]["project"]) == ("talk", "shop")


@pytest.mark.parametrize("name", ["sleeptime.user", "user.id", "enduser.id"])
def test_a_span_names_its_user(read, name):
    sessions, _ = read([*samples.otel("a"), otlp("a", 20, {name: "ada"})])
    assert sessions["a"]["user"] == user_key("ada")


def test_a_tool_span_without_content_lends_its_status_to_the_history(read):
    records = samples.otel("a")
    bare = {"gen_ai.operation.name": "execute_tool"}
    records[1] = otlp("a", 1, bare | {"gen_ai.tool.call.id": "call_0"}, failed=True)
    records[3] = otlp("a", 3, bare | {"gen_ai.tool.call.id": "call_1"})
    assert brief(read(records)[1]) == STORY


def test_flat_openinference_spans_are_read(read):
    span = {
        "context": {"trace_id": "0xab", "span_id": "0x01"},
        "status": {"status_code": "ERROR", "description": "no such city"},
        "attributes": {
            "openinference": {"span": {"kind": "TOOL"}},
            "tool.name": "weather",
            "input.value": "Oz",
        },
    }
    assert brief(read([span])[1]) == [("call", "Oz"), ("failed", "no such city")]


@pytest.mark.parametrize("whole", [False, True], ids=["a message a line", "a run a line"])
def test_a_message_with_an_unknown_role_is_counted_and_named(tmp_path, whole):
    said = [*messages(), *({"role": role, "content": "Done"} for role in ("assistant.", "bot"))]
    log = write(tmp_path / "a.jsonl", [{"role": "planner", "messages": said}] if whole else said)
    [reading] = read_all(log)
    assert reading.events
    assert '2 messages have an unknown role (first: "assistant.")' in reading.position.problem
