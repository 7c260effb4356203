"""The hook gives the right lesson at the right moment, and can never hurt an agent."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from product import BIN, ask, data, hook, mistake, run

from sleeptime.cli.hook import delivered
from sleeptime.client import wire
from sleeptime.client.places import state
from sleeptime.daemon import settings, startup
from sleeptime.daemon.api import perform
from sleeptime.playbook.bullet import ID

HOOK = BIN / "sleeptime-hook"
SHOP = "/srv/shop"
ERROR = "bash: python: command not found"
ADVICE = "Regenerate the protobuf stubs with buf after editing a schema"
PROMPT = "I edited a schema: regenerate the protobuf stubs"
START = json.dumps({"hook_event_name": "SessionStart", "cwd": SHOP}).encode()


def gemini_shell(output, code=0):
    status = f"Exit Code: {code}\n" if code else ""
    text = f"<untrusted_context>\nOutput: {output}\n{status}Process Group PGID: 7\n"
    return {"llmContent": f"{text}</untrusted_context>", "returnDisplay": output}


def copilot_shell(output, code):
    text = f"{output}\n<shellId: 0 completed with exit code {code}>"
    return {"tool_result": {"text_result_for_llm": text}}


def codex_log(home, code):
    (log := home / f"{code}.log").write_text(f'{{"item":{{"id":"exec-1","exit_code":{code}}}}}\n')
    return {"transcript_path": str(log), "tool_use_id": "exec-1"}


def batch(*responses):
    return {"tool_calls": [{"tool_response": response} for response in responses]}


def session(id, cwd=SHOP):
    """Sends one session's events, and returns the ids that each gets."""
    return lambda event, **fields: ID.findall(hook(event, session_id=id, cwd=str(cwd), **fields))


@pytest.fixture
def taught(home):
    """A learned bullet, st-00001, and one of the user's, st-00002."""
    (logs := home / "logs").mkdir()
    for name in "ab":
        (logs / f"{name}.jsonl").write_text(mistake(name))
    with startup.opened(settings.load()) as runtime:
        perform(runtime, "learn", {"paths": [str(logs)]})
        assert perform(runtime, "add", {"text": ADVICE, "project": SHOP}).id == "st-00002"


@pytest.fixture
def served(taught, daemon):
    return daemon()


BOTH = ["st-00002", "st-00001"]


@pytest.mark.slow
@pytest.mark.parametrize("up", [True, False], ids=["daemon", "snapshot"])
def test_each_agents_events_get_what_belongs_to_that_moment(taught, daemon, up, home):
    if up:
        daemon()
    failed_tool = {"isError": True, "content": [{"type": "text", "text": ERROR}]}
    cases = [
        ("SessionStart", {"source": "startup"}, BOTH),
        ("SubagentStart", {"agent_id": "x"}, BOTH),
        ("UserPromptSubmit", {"prompt": PROMPT}, ["st-00002"]),
        ("BeforeAgent", {"prompt": PROMPT}, ["st-00002"]),
        ("UserPromptSubmit", {"prompt": "Who painted the Sistine Chapel?"}, []),
        ("UserPromptSubmit", {"prompt": f"<task-notification>{PROMPT}"}, []),
        ("PostToolUseFailure", {"error": f"Exit code 127\n{ERROR}"}, ["st-00001"]),
        ("PostToolUseFailure", {"error": ERROR, "is_interrupt": True}, []),
        ("PostToolUseFailure", {"error": "Exit code 1\nfatal: bad object"}, []),
        ("PostToolUse", {"tool_response": f"{ERROR}\n"}, ["st-00001"]),
        ("PostToolUse", {"tool_response": failed_tool}, ["st-00001"]),
        ("PostToolUse", {"tool_response": PROMPT}, []),
        ("PostToolUse", {"tool_response": {"stdout": ERROR}}, []),
        ("AfterTool", {"tool_response": gemini_shell(ERROR, 127)}, ["st-00001"]),
        ("AfterTool", {"tool_response": {"error": {"message": ERROR}}}, ["st-00001"]),
        ("AfterTool", {"tool_response": gemini_shell(ERROR)}, []),
        ("PostToolUse", copilot_shell(ERROR, 127), ["st-00001"]),
        ("PostToolUse", copilot_shell(ERROR, 0), []),
        ("PostToolUse", {"tool_response": ERROR, **codex_log(home, 127)}, ["st-00001"]),
        ("PostToolUse", {"tool_response": ERROR, **codex_log(home, 0)}, []),
        ("PostToolBatch", batch(f"<tool_use_error>{ERROR}</tool_use_error>"), ["st-00001"]),
        ("PostToolBatch", batch(f"Exit code 127\n{ERROR}"), []),
        ("Stop", {}, []),
    ]
    for number, (event, fields, expected) in enumerate(cases):
        assert session(f"s{number}")(event, **fields) == expected, (event, fields)


def test_nothing_repeats_until_the_agent_drops_its_context(served):
    send = session("one")
    assert send("SessionStart", source="startup") == BOTH
    assert send("UserPromptSubmit", prompt=PROMPT) == []
    assert send("SessionStart", source="resume") == []
    assert send("SubagentStart", agent_id="first") == BOTH
    assert send("SubagentStart", agent_id="second") == BOTH
    assert send("SessionStart", source="compact") == BOTH
    assert send("SessionStart", source="clear") == BOTH
    assert send("PreCompress", trigger="auto") == send("BeforeAgent", prompt=PROMPT) == []
    assert send("PreCompress", trigger="manual") == []
    assert send("BeforeAgent", prompt=PROMPT) == ["st-00002"]
    assert session("two")("SessionStart") == BOTH


def test_a_failure_gets_its_fix_each_time_that_it_recurs(served):
    send = session("one")
    send("SessionStart")
    assert [send("PostToolUseFailure", error=ERROR) for _ in "12"] == [["st-00001"]] * 2


@pytest.mark.slow
def test_a_session_is_remembered_across_a_stop_and_a_restart(served, daemon):
    send = session("one")
    assert send("UserPromptSubmit", prompt=PROMPT) == ["st-00002"]
    served.kill()
    served.wait()
    assert send("SessionStart", source="resume") == ["st-00001"]
    daemon()
    assert send("SessionStart", source="resume") == []


def test_geminis_start_text_in_the_prompt_is_not_taken_for_the_task(served):
    glued = f"<hook_context>{hook('SessionStart', cwd=SHOP)}</hook_context>\n\n"
    ask("add", text="Lessons on a playbook: regenerate protobuf stubs weekly", project=SHOP)
    assert session("one")("BeforeAgent", prompt=f"{glued}Who painted the Sistine Chapel?") == []
    assert "st-00002" not in session("two")("BeforeAgent", prompt=glued + PROMPT)


def test_the_text_stays_under_the_agents_cap_and_a_resume_adds_no_more(daemon, monkeypatch):
    monkeypatch.setenv("SLEEPTIME_START_TOKENS", "1000000")
    daemon()
    for number in range(8):
        ask("add", text=f"Rule {number}: " + "keep \U0001f600 calm " * 250, project=SHOP)
    text = hook("SessionStart", session_id="one", cwd=SHOP)
    assert 5000 < len(text.encode("utf-16-le")) // 2 < 9900
    assert hook("SessionStart", session_id="one", cwd=SHOP, source="resume") == ""


def test_an_error_is_found_at_the_end_of_a_huge_output(served):
    output = "compiled \ud83d\n" * 300_000 + ERROR
    assert session("one")("PostToolUse", tool_response=output) == ["st-00001"]


@pytest.mark.slow
def test_a_lesson_stays_in_its_repository_and_is_shared_within_it(home, daemon):
    def git(*arguments):
        identity = ("-c", "user.name=t", "-c", "user.email=t@example.com")
        subprocess.run(["git", *identity, *arguments], cwd=home, check=True, capture_output=True)

    owners = {"shop": "ours", "again": "ours", "theirs/shop": "theirs", "shop/vendor/x": "third"}
    for folder, owner in owners.items():
        git("init", folder)
        git("-C", folder, "remote", "add", "origin", f"git@example.com:{owner}/shop.git")
    git("-C", "shop", "commit", "--allow-empty", "-m", "First")
    git("-C", "shop", "worktree", "add", "../feature")
    git("clone", "shop", "copy")
    for folder in ("shop/src/deep", "shop-old", "logs"):
        (home / folder).mkdir(parents=True)
    (home / "link").symlink_to("shop")
    for name, folder in (("a", "shop/src"), ("b", "feature")):
        (home / f"logs/{name}.jsonl").write_text(mistake(name, cwd=home / folder))
    run("learn", home / "logs")
    assert session("down", home / "copy")("SessionStart") == ["st-00001"]
    assert session("down", home / "theirs/shop")("PostToolUseFailure", error=ERROR) == []
    daemon()
    for folder in ("shop", "shop/src/deep", "feature", "copy", "again", "link"):
        assert session(folder, home / folder)("SessionStart") == ["st-00001"], folder
    for folder in ("theirs/shop", "shop/vendor/x", "shop-old", "."):
        send = session(folder, home / folder)
        assert send("SessionStart") == send("PostToolUseFailure", error=ERROR) == [], folder


def test_an_excluded_project_gets_nothing_and_leaves_nothing(taught, daemon, monkeypatch):
    monkeypatch.setenv("SLEEPTIME_EXCLUDE", SHOP)
    assert session("one")("UserPromptSubmit", prompt=PROMPT) == []
    daemon()
    assert session("one")("UserPromptSubmit", prompt=PROMPT) == []
    assert not os.path.exists(state("told"))


def test_only_ids_are_kept_privately_and_of_a_bounded_number_of_sessions(served):
    session("../../escape")("UserPromptSubmit", prompt=PROMPT)
    (file,) = Path(state("told")).iterdir()
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("st-00002\n", 0o600)
    for number in range(2 * delivered.KEPT):
        delivered.Told(number + 1, None).add(["st-00001"])
    assert len(os.listdir(state("told"))) <= delivered.KEPT
    assert delivered.Told(2 * delivered.KEPT, None).read() == ["st-00001"]


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"\xff\x00garbage}",
        b"[1]",
        b"[" * 100_000,
        b'{"hook_event_name": "SessionStart", "cwd": 7, "session_id": {}}',
        b'{"hook_event_name": "AfterTool", "tool_response": null}',
        b'{"hook_event_name": "UserPromptSubmit", "prompt": "' + b"x" * (40 << 20) + b'"}',
    ],
    ids=["empty", "binary", "list", "deep", "wrong types", "null", "huge"],
)
def test_bad_input_exits_0_in_silence(sent):
    done = subprocess.run([HOOK, "--unknown"], input=sent, capture_output=True, timeout=30)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not os.path.exists(state())


@pytest.mark.slow
@pytest.mark.parametrize(("sent", "answered"), [(START, True), (START[:9], False)])
def test_a_stdin_that_stays_open_does_not_hold_it(served, sent, answered):
    with subprocess.Popen([HOOK], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(sent)
        process.stdin.flush()
        assert process.wait(30) == 0
        assert (b"st-00002" in process.stdout.read()) == answered


@pytest.mark.slow
def test_what_could_not_be_printed_does_not_count_as_told(served):
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": SHOP, "session_id": "one"})
    gone, pipe = os.pipe()
    os.close(gone)
    assert subprocess.run([HOOK], input=event.encode(), stdout=pipe).returncode == 0
    os.close(pipe)
    assert subprocess.run(["sh", "-c", '"$0" <&- >&- 2>&-', HOOK]).returncode == 0
    assert session("one")("SessionStart") == BOTH


def test_a_hung_daemon_leaves_the_snapshot(taught):
    with socket.socket(socket.AF_UNIX) as hung:
        wire.at_socket(state(), hung.bind)
        hung.listen()
        assert session("one")("SessionStart") == BOTH


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["raise ImportError", "import time; time.sleep(600)"])
def test_a_library_that_fails_or_hangs_exits_0(taught, home, fault):
    (home / "duckdb.py").write_text(fault)
    environment = os.environ | {"PYTHONPATH": str(home)}
    done = subprocess.run([HOOK], input=START, env=environment, capture_output=True, timeout=30)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.slow
def test_with_a_daemon_it_imports_only_itself_and_the_client(served):
    def imported(*command):
        traced = [sys.executable, "-X", "importtime", *command]
        done = subprocess.run(traced, input=START, capture_output=True)
        return {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}

    ask("recall", project=SHOP)
    extra = imported(HOOK) - imported("-c", "import json, socket") - {"__future__", "sleeptime"}
    assert "sleeptime.client.wire" in extra
    assert [name for name in extra if not name.startswith("sleeptime.cl")] == []


@pytest.mark.slow
def test_with_a_remote_daemon_named_this_machines_playbook_is_not_used(served, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SLEEPTIME_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("SLEEPTIME_TOKEN", "dummy")
        assert hook("SessionStart", cwd=SHOP) == ""


@pytest.mark.slow
def test_a_remote_daemon_answers_for_the_agents_own_repository(serve, home, monkeypatch):
    served = serve()
    ask("add", text=ADVICE, project="example.com/ours/shop")
    (home / "shop/.git").mkdir(parents=True)
    (home / "shop/.git/config").write_text('[remote "origin"]\nurl = git@example.com:ours/shop')
    for name, value in (served.environment("read") | {"SLEEPTIME_HOME": str(home / "far")}).items():
        monkeypatch.setenv(name, value)
    send = session("one", home / "shop")
    assert (send("SessionStart"), send("SessionStart", source="resume")) == (["st-00001"], [])
    assert session("two", home)("SessionStart") == []
    assert data("doctor")["checks"][0]["link"] == "remote"
