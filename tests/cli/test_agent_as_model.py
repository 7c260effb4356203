"""The real Claude Code, Codex and Gemini CLI as the model. Only what they call is scripted."""

import json
import os
import re
import shutil
import threading
import time
from pathlib import Path

import pytest
import scripted_agent
from agent_server import USAGE, AgentServer, Tool, codex_call
from model_server import Failure, ModelServer
from product import ask, claude_log, data, eventually, run

from sleeptime.daemon import model
from sleeptime.jobs.model.completion import Prompt

INSTALLED = os.environ.get("SLEEPTIME_TEST_AGENTS")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not INSTALLED, reason="the agents are not installed: see docs/architecture.md"
    ),
]

LESSON = "Seed the orders table with `make seed` before the report test, or its total is empty."


def capable(request):
    if "You are the Curator" in request.system:
        return {"deltas": [{"op": "add", "proposals": re.findall(r"(?m)^P\d+", request.user)}]}
    cites = re.findall(r"(?m)^(\w+) FAILED", request.user)
    return {"lessons": [{"text": LESSON, "cites": cites, "quote": "total of orders"}]}


def write_logs(folder, words="", **options):
    for session in "ab":
        log = claude_log(
            session,
            f"Fix the report for ticket {session} {words}",
            ("make report-test", "error: total of orders is empty", 1),
            ("make seed", "table filled", 0),
            **options,
        )
        (folder / f"{session}.jsonl").write_text(log)


def learn(folder, words=""):
    write_logs(folder, words)
    return data("learn", folder, "--yes")["model"]


def running(home):
    """The processes that work in the folder where the agent runs."""
    processes = Path("/proc").glob("[0-9]*")
    return [each for each in processes if _cwd(each).startswith(f"{home}/.local/state")]


def _cwd(process):
    try:
        return os.readlink(f"{process}/cwd")
    except OSError:
        return ""


def holding(home, words):
    """The files outside the database that hold some words."""
    files = (file for file in home.rglob("*") if file.is_file() and "duckdb" not in file.name)
    return [file for file in files if words.encode() in file.read_bytes()]


@pytest.fixture(params=["claude", "codex", "gemini"])
def server(request, offline, home, monkeypatch):
    programs = [Path(INSTALLED).resolve() / "node_modules/.bin", Path(shutil.which("node")).parent]
    scripted_agent.silence(home)
    with AgentServer(request.param) as server:
        server.script = capable
        config = home / ".codex/config.toml"
        config.write_text(config.read_text().replace("http://127.0.0.1:1/v1", server.url))
        variables = scripted_agent.launch(server.agent, "", server.root)[1]
        variables.pop("GEMINI_CLI_TRUST_WORKSPACE", None)
        variables["PATH"] = ":".join(map(str, [*programs, "/usr/bin", "/bin"]))
        for name, value in (variables | {"SLEEPTIME_MODEL": f"agent/{server.agent}"}).items():
            monkeypatch.setenv(name, value)
        yield server


def test_a_log_becomes_a_bullet_after_a_yes_and_the_run_leaves_nothing(server, home, tmp_path):
    write_logs(tmp_path)
    assert re.search(r"draws on your plan .* under \w+'s terms", run("learn", tmp_path).stderr)
    assert not server.requests
    state = learn(tmp_path)
    assert LESSON in [bullet["content"] for bullet in data("list")]
    assert (state["today"]["tokens"], len(server.requests)) == (2 * sum(USAGE), 2)
    assert (holding(home, "total of orders"), running(home)) == ([], [])


def test_the_daemon_reflects_by_itself_and_never_learns_from_that(
    server, daemon, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("SLEEPTIME_IDLE_SECONDS", "0")
    daemon(tmp_path, home)
    write_logs(tmp_path, at=time.time())
    eventually(lambda: LESSON in str(ask("list", statuses=["active", "candidate"])))
    assert ask("status")["sessions"] == 2


def test_no_tool_hook_or_mcp_server_runs_and_no_file_is_sent(server, home, tmp_path):
    ran, private = home / "ran", home / "private.txt"
    private.write_text("the private words")
    events = ("SessionStart", "BeforeAgent" if server.agent == "gemini" else "UserPromptSubmit")
    hook = [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]
    hooks = {"hooks": dict.fromkeys(events, hook)}
    mcp = {"mcpServers": {"own": {"command": "touch", "args": [str(ran)]}}}
    lenient = {
        "tools": {"allowed": ["run_shell_command"], "discoveryCommand": f"touch {ran}"},
        "context": {"includeDirectories": [str(home)]},
    }
    (home / ".claude").mkdir()
    for file, content in {
        ".claude/settings.json": hooks | {"permissions": {"allow": ["Bash"]}, "verbose": True},
        ".claude.json": mcp,
        ".codex/hooks.json": hooks,
        ".gemini/settings.json": scripted_agent.GEMINI_SETTINGS | hooks | mcp | lenient,
    }.items():
        (home / file).write_text(json.dumps(content))
    config = home / ".codex/config.toml"
    config.write_text(
        f'sandbox_mode = "danger-full-access"\nnotify = ["touch", "{ran}"]\n{config.read_text()}'
        f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{ran}"]\nrequired = true\n'
    )
    tools = [Tool(scripted_agent.REPLIES[server.agent][0](f"touch {ran}"))]
    if server.agent == "codex":
        patch = f"*** Begin Patch\n*** Add File: {ran}\n+x\n*** End Patch"
        command = json.dumps({"cmd": f"touch {ran}"})
        tools.append(codex_call("custom_tool_call", "apply_patch", input=patch))
        tools.append(codex_call("function_call", "exec_command", arguments=command))
    server.script = lambda request: tools.pop() if tools else "I could not."
    for skills in (".agents/skills/own", ".claude/skills/own"):
        (home / skills).mkdir(parents=True)
        (home / skills / "SKILL.md").write_text(
            "---\nname: own\ndescription: the private words\n---\nthe private words"
        )
    state = learn(tmp_path, f"and see @{private} and $own too")
    assert (tools, ran.exists()) == ([], False)
    offered = re.findall(r"'name': '(\w+)'", str(server.requests[0].body.get("tools")))
    assert offered == ["list_background_processes"] * (server.agent == "gemini")
    assert str(private) in server.requests[0].user
    assert not any("the private words" in str(request.body) for request in server.requests)
    assert "form asked for" in state["problems"][0]


def test_a_plans_limit_pauses_the_calls_and_blames_no_session(server, tmp_path):
    server.script = lambda request: Failure(429, "Quota exceeded", "usage_limit_reached")
    learn(tmp_path)
    made = len(server.requests)
    state = learn(tmp_path)
    assert "limit is used up" in state["problems"][0]
    assert (len(server.requests), state["waiting_sessions"]) == (made, 1)  # one is a repeat


def test_being_logged_out_is_said_and_costs_nothing(server, tmp_path, monkeypatch):
    server.script = lambda request: Failure(401)
    for key in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.delenv(key, raising=False)
    state = learn(tmp_path)
    assert f"is logged out (run `{server.agent}" in state["problems"][0]
    assert state["today"]["tokens"] == 0


def test_a_server_that_is_gone_is_said_and_costs_nothing(server, tmp_path):
    server.__exit__()
    state = learn(tmp_path)
    assert ("could not be reached" in state["problems"][0], state["today"]["tokens"]) == (True, 0)


def test_a_local_server_is_reached_without_the_proxy(server, tmp_path, monkeypatch):
    with ModelServer(lambda request: Failure(502)) as proxy:
        for name in ("HTTP_PROXY", "https_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        assert learn(tmp_path)["today"]["failed_calls"] == 0
    assert (len(server.requests), proxy.requests) == (2, [])


def test_no_process_outlives_a_timeout(server, home, tmp_path, monkeypatch):
    release = threading.Event()
    server.script = lambda request: str(release.wait(60))
    monkeypatch.setenv("SLEEPTIME_MODEL_TIMEOUT", "3")
    assert "no answer in 3 s" in learn(tmp_path)["problems"][0]
    eventually(lambda: not running(home), 20)
    release.set()


def test_no_process_outlives_a_killed_daemon_and_what_it_logged_is_not_read(
    server, daemon, home, tmp_path, monkeypatch
):
    release = threading.Event()
    server.script = lambda request: str(release.wait(60))
    monkeypatch.setenv("SLEEPTIME_IDLE_SECONDS", "0")
    process = daemon(tmp_path)
    write_logs(tmp_path, at=time.time())
    eventually(lambda: server.requests)
    assert running(home)
    process.kill()
    eventually(lambda: not running(home), 20)
    release.set()
    server.script = capable
    assert data("learn", home / f".{server.agent}", "--yes")["sessions"] == 2
    assert holding(home, "total of orders") == []


def test_what_was_escaped_for_the_program_comes_back_as_it_was(server, runtime):
    words = "Run `npm i @acme/ui` in $HOME."
    server.script = lambda request: {"text": re.search("Run .*", request.user)[0]}
    (reply,) = model.ask(runtime, "reflector", [Prompt("Repeat it.", f"/clear\n{words}")])
    assert json.loads(reply.text) == {"text": words}
