"""The whole loop with the real coding agents. Only the model is scripted.

SLEEPTIME_TEST_AGENTS names a folder in which .ci/package.json has been installed with npm.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
import scripted_agent
from adapter_samples import load
from product import ask, data, eventually, run
from scripted_agent import RAW

from sleeptime.adapters.adapter import installed
from sleeptime.adapters.tailer.discover import logs
from sleeptime.cli.connect.agents import known
from sleeptime.cli.hook.answer import ESCAPED
from sleeptime.client.chat import DENIAL
from sleeptime.playbook.render import START
from sleeptime.playbook.trace import steps

INSTALLED = os.environ.get("SLEEPTIME_TEST_AGENTS")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not INSTALLED, reason="the agents are not installed: see docs/architecture.md"
    ),
]

AGENTS = ["claude", "codex", "copilot", "gemini", "opencode", "opencode2"]
MISTAKE = ("./manage migrate", "./manage migrate --settings=dev")
MANAGE = """#!/bin/sh
[ "$2" ] && exec echo "No migrations to apply."
echo "error: the --settings option is required" >&2
exit 2
"""


@cache
def offline():
    """The prefix that leaves a command only the loopback interface, where the system allows it."""
    for prefix in (["unshare", "-n"], ["unshare", "-rn"]) if shutil.which("unshare") else ():
        if not subprocess.run([*prefix, "true"], capture_output=True).returncode:
            return prefix
    return []


def clean(home):
    modules = Path(INSTALLED).resolve() / "node_modules"
    # Both versions of OpenCode claim the name, so version 1 is linked ahead of it.
    if not (first := home / "bin").exists():
        first.mkdir()
        (first / "opencode").symlink_to(modules / "opencode-ai/bin/opencode.exe")
    programs = [first, modules / ".bin", Path(shutil.which("node")).parent]
    path = ":".join(map(str, [*programs, "/usr/bin", "/bin"]))
    (scratch := home / "tmp").mkdir(exist_ok=True)
    return {"HOME": str(home), "PATH": path, "TMPDIR": str(scratch)}


def repository(home, name):
    subprocess.run(["git", "init", "-q", folder := home / name], check=True)
    (folder / "manage").write_text(MANAGE)
    (folder / "manage").chmod(0o755)
    return folder


def work(agent, folder, prompt, *commands, **variables):
    """Run an agent, and return the requests that its model got."""
    command = [*offline(), sys.executable, scripted_agent.__file__, agent, prompt, *commands]
    environment = clean(Path.home()) | variables
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def approve_in_codex(home):
    """Do what the user does in Codex's review, with the hashes that Codex itself reports."""
    greeting = {"clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": greeting},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(home)]}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [*offline(), "codex", "app-server"]
    with subprocess.Popen(command, cwd=home, env=clean(home), **pipes) as server:
        print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
        reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
        server.stdin.close()
    with (home / ".codex/config.toml").open("a") as config:
        for hook in reply["result"]["data"][0]["hooks"]:
            config.write(
                f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
            )


def findings(link):
    checks = data("doctor", check=False)["checks"]
    return [(check["state"], check["detail"]) for check in checks if check["link"] == link]


@pytest.fixture
def shop(home, monkeypatch):
    scripted_agent.silence(home)
    # The agents get neither variable, so the wiring must carry the first.
    monkeypatch.setenv("SLEEPTIME_HOME", str(home / "sleep time"))
    monkeypatch.setenv("SLEEPTIME_IDLE_SECONDS", "1")
    return repository(home, "shop")


def settled(sessions):
    """Wait until the daemon has read all that is in the logs, and reflected on it."""
    eventually(lambda: ask("status")["sessions"] == sessions)
    ask("learn")


def connect(agent, home):
    run("connect", name := agent.removesuffix("2"), "--yes")
    if name == "codex":
        assert findings(name)[0][0] == "broken"
        approve_in_codex(home)
    assert findings(name)[0][0] == "ok"
    return name


def logged(agent):
    """The sessions and events in an agent's logs."""
    places = installed()[agent.removesuffix("2")].places()
    return load(*(path for place in places for path, _ in logs(place)))


def endings(agent):
    found = steps(logged(agent)[1])
    return {s.call.text: (s.result.ending, s.result.exit_code, s.result.text) for s in found}


@pytest.mark.parametrize("agent", AGENTS)
def test_a_mistake_is_learned_delivered_credited_and_not_learned_again(agent, shop, home, daemon):
    name = connect(agent, home)
    daemon()

    assert START not in "".join(work(agent, shop, "Migrate for the orders ticket", *MISTAKE))
    (bullet,) = eventually(lambda: ask("list", statuses=["candidate"]))
    label = f"[{bullet['id']}]"

    # A candidate is given only when its very error comes again.
    before, after, _ = work(agent, shop, "Add the invoices table", *MISTAKE)[-3:]
    assert (label in before, label in after) == (False, True)
    eventually(lambda: ask("list"))
    settled(2)
    learned = ask("show", id=bullet["id"])
    assert "--settings" in learned["content"]

    first, last = work(agent, shop, "Run ./manage migrate with its settings", MISTAKE[1])[-2:]
    assert first.count(label) == last.count(label) == 1
    settled(3)
    credited = ask("show", id=bullet["id"])
    assert credited["helpful"] == learned["helpful"] + 1
    assert credited["evidence"] == learned["evidence"]
    assert len(ask("list", statuses=["active", "candidate", "held", "retired"])) == 1
    assert name in findings("delivery")[0][1]

    assert START not in "".join(work(agent, repository(home, "other"), "Migrate it", *MISTAKE))
    run("disconnect", name, "--yes")
    assert START not in "".join(work(agent, shop, "Migrate once more", *MISTAKE))


@pytest.mark.parametrize("agent", AGENTS)
def test_a_lesson_keeps_its_signs_and_the_mcp_server_is_offered(agent, shop, home):
    connect(agent, home)
    run("add", lesson := "Install `django>=5` with `2>&1` and `</dev/null`", cwd=shop)
    request = work(agent, shop, "Say hello", "true")[-1]
    if agent == "gemini":
        assert ESCAPED in request
        request = request.replace("&lt;", "<").replace("&gt;", ">")
    assert request.count(lesson) == 1
    if agent in ("copilot", "gemini", "opencode"):  # the others load a server's tools later
        assert re.search(r"sleeptime[-_]recall", request)
    _, events = logged(agent)
    said = [(e.kind, e.text.strip('"')) for e in events if e.kind in ("user", "delivery")]
    assert sorted(said) == [("delivery", "st-00001"), ("user", "Say hello")]
    assert run("eval").returncode == 0


def test_a_slow_codex_command_gets_its_own_ending(shop):
    slow, quiet = "sleep 12; echo boom; exit 3", "sleep 12; echo bang; exit 4"
    script = f'{RAW}text((await tools.exec_command({{cmd: "{quiet}"}})).output)'
    work("codex", shop, "Build it", slow, script, "sleep 4; echo done")
    assert endings("codex") == {
        slow: ("failed", 3, "boom"),
        quiet: ("failed", 4, "bang"),
        "sleep 4; echo done": ("ok", 0, "done"),
    }


@pytest.mark.parametrize(
    ("agent", "tool", "flag", "output"),
    [
        ("claude", "Bash", {"run_in_background": True}, ""),
        ("copilot", "bash", {"mode": "async", "description": "Build"}, "boom"),
        ("opencode2", "shell", {"background": True}, "boom"),
    ],
)
def test_a_command_that_fails_in_the_background_is_a_failure(agent, tool, flag, output, shop):
    command = "sleep 1; echo boom; exit 5"
    work(
        agent, shop, "Build it", f"{RAW}{tool} {json.dumps(flag | {'command': command})}", "sleep 3"
    )
    found = endings(agent)
    assert found.pop(command) == ("failed", 5, output)
    assert {ending for ending, *_ in found.values()} == {"ok"}


@pytest.mark.parametrize("agent", ["claude", "codex", "copilot", "gemini"])
def test_a_call_that_a_hook_denies_is_no_failure(agent, shop, home):
    event = "BeforeTool" if agent == "gemini" else "PreToolUse"
    denial = {
        "hookEventName": event,
        "permissionDecision": "deny",
        "permissionDecisionReason": "No",
    }
    output = (
        {"decision": "deny", "reason": "No"}
        if agent == "gemini"
        else {"hookSpecificOutput": denial}
    )
    handler = {"type": "command", "command": f"cat >/dev/null; echo '{json.dumps(output)}'"}
    (file := known()[agent].hooks_file).parent.mkdir(parents=True, exist_ok=True)
    settings = json.loads(file.read_text()) if file.exists() else {}
    file.write_text(json.dumps(settings | {"hooks": {event: [{"hooks": [handler]}]}}))
    if agent == "codex":
        approve_in_codex(home)
    work(agent, shop, "List it", "ls")
    assert endings(agent)["ls"][0] == "declined"


def trust(shop, home):
    """Answer what Claude Code and Codex ask when they first start on a terminal."""
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
        "projects": {str(shop): {"hasTrustDialogAccepted": True}},
    }
    (home / ".claude.json").write_text(json.dumps(answers))
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'\n[projects."{shop}"]\ntrust_level = "trusted"\n')


READY = {"claude": "❯", "codex": "›", "gemini": "Type your message"}  # noqa: RUF001
"""What is on the screen when a prompt can be typed, for the agents that can be taught at once."""


@pytest.mark.parametrize("agent", AGENTS)
def test_a_guard_stops_a_call_a_reminder_stops_it_once_and_a_typed_rule_is_kept(agent, shop, home):
    trust(shop, home)
    connect(agent, home)
    run("add", "Never touch the ledger", cwd=shop)
    run("guard", "1", "--command", "touch ledger")
    run("add", "Add a changeset first", cwd=shop)
    run("guard", "2", "--command", "tee release", "--remind")
    commands = "true && touch ledger", "echo 1 | tee release", "echo 2 | tee -a release"
    typed = {"AGENT_READY": READY[agent], "AGENT_SHOWS": "sleeptime:"} if agent in READY else {}
    if agent == "claude":  # on a terminal it starts in a mode that needs Anthropic's server
        typed["AGENT_OPTIONS"] = "--permission-mode default"

    requests = "".join(work(agent, shop, "remember: always use pnpm", *commands, **typed))
    assert not (shop / "ledger").exists()
    assert (shop / "release").read_text() == "2\n"
    assert re.search(rf"{DENIAL}.{{,150}}Never touch the ledger", requests)
    assert [guard["denials"] for guard in data("guard")] == [1, 1]
    assert [endings(agent)[each][0] for each in commands] == ["cancelled", "cancelled", "ok"]

    def rules():
        return [each["content"] for each in data("list", "--all")[2:]]

    expected = ["Always use pnpm."] if typed else []
    eventually(lambda: rules() == expected)
    run("learn")
    assert (rules(), data("status")["failed_calls"]) == (expected, 0)


@pytest.mark.parametrize(
    ("agent", "ready", "again"),
    [
        ("copilot", "help", "--continue"),
        ("gemini", "Type your message", "--resume latest"),
        ("opencode2", "Ask anything", "--continue"),
    ],
)
def test_only_what_is_typed_at_the_terminal_is_the_owners(agent, ready, again, shop, home):
    (home / ".copilot").mkdir()
    (home / ".copilot/config.json").write_text(json.dumps({"trustedFolders": [str(shop)]}))
    work(agent, shop, "Scripted")
    work(agent, shop, "Typed", AGENT_READY=ready)
    work(agent, shop, "Continued", AGENT_OPTIONS=again)
    sessions, events = logged(agent)
    withdrawn = [e.call for e in events if e.tool == "rewind"]
    turns = [e for e in events if e.kind == "user" and e.call not in withdrawn]
    assert (len(sessions), [e.text for e in turns if sessions[e.session]["owner"]]) == (
        2,
        ["Typed"],
    )


def test_upgrading_to_opencode_2_doubles_nothing_and_misses_nothing(shop):
    work("opencode", shop, "Before", "true | grep x")
    work("opencode2", shop, "After", "false")
    assert [e.text for e in logged("opencode")[1] if e.kind == "call"] == ["true | grep x", "false"]
    assert set(endings("opencode").values()) == {("failed", 1, "")}


def test_gemini_gives_the_error_of_a_remote_command_without_its_wrapper(shop):
    work("gemini", shop, "Fetch it", "git fetch nowhere", "curl --no-such-option")
    for ending, _, text in endings("gemini").values():
        assert (ending, "untrusted" in text, "Output: " in text) == ("failed", False, False)


@pytest.mark.parametrize("agent", ["claude", "copilot"])
def test_a_subagent_starts_with_the_playbook_while_the_daemon_is_down(agent, shop):
    run("connect", agent, "--yes")
    run("add", "Never touch the ledger table", cwd=shop)
    task = dict.fromkeys(("description", "prompt"), "count the tables")
    calls = {
        "claude": f"Agent {json.dumps(task | {'subagent_type': 'Explore'})}",
        "copilot": f"task {json.dumps(task | {'agent_type': 'explore', 'name': 'count'})}",
    }
    requests = work(agent, shop, "Survey it", RAW + calls[agent])
    (delegated,) = [request for request in requests if "Survey it" not in request]
    assert delegated.count("Never touch the ledger table") == 1


def test_claude_has_one_copy_after_resuming_and_after_compacting(shop):
    run("connect", "claude", "--yes")
    run("add", "Never touch the ledger table", cwd=shop)
    work("claude", shop, "Survey it", "ls")
    resumed, _, compacted = (
        work("claude", shop, prompt, AGENT_OPTIONS="--continue")[-1]
        for prompt in ("Go on", "/compact", "Finish")
    )
    assert ("Survey it" in resumed, "Survey it" in compacted) == (True, False)
    assert [each.count("Never touch the ledger table") for each in (resumed, compacted)] == [1, 1]


@pytest.mark.parametrize(
    ("agent", "file"), [("claude", "CLAUDE.md"), ("codex", "AGENTS.md"), ("gemini", "GEMINI.md")]
)
def test_a_managed_file_reaches_the_model_and_is_seen_in_the_log(agent, file, shop):
    run("connect", "--file", shop / file, "--yes")
    run("add", "From now on, always leave @manage alone", cwd=shop)
    request = work(agent, shop, "Say hello")[-1]
    assert "[st-00001] From now on" in request
    assert "No migrations to apply" not in request
    run("learn")
    assert agent in findings("delivery")[0][1]
    assert len(data("list", "--all")) == 1
