"""The whole loop with the real Claude Code, Codex and Gemini CLI. Only the model is scripted.

SLEEPTIME_TEST_AGENTS names a folder in which .ci/package.json has been installed with npm.
"""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
import scripted_agent
from product import ask, data, eventually, run

from sleeptime.playbook.render import START

INSTALLED = os.environ.get("SLEEPTIME_TEST_AGENTS")
pytestmark = pytest.mark.skipif(
    not INSTALLED, reason="the real agents are not installed: see docs/agents.md"
)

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
    programs = [Path(INSTALLED).resolve() / "node_modules/.bin", Path(shutil.which("node")).parent]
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


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_a_mistake_is_learned_delivered_credited_and_not_learned_again(agent, shop, home, daemon):
    run("connect", agent, "--yes")
    if agent == "codex":
        assert findings(agent)[0][0] == "broken"
        approve_in_codex(home)
    assert findings(agent)[0][0] == "ok"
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
    assert agent in findings("delivery")[0][1]

    assert START not in "".join(work(agent, repository(home, "other"), "Migrate it", *MISTAKE))
    run("disconnect", agent, "--yes")
    assert START not in "".join(work(agent, shop, "Migrate once more", *MISTAKE))


def test_a_claude_subagent_starts_with_the_playbook_while_the_daemon_is_down(shop):
    run("connect", "claude", "--yes")
    run("add", "Never touch the ledger table", cwd=shop)
    requests = work("claude", shop, "Survey it", f"{scripted_agent.DELEGATE}count the tables")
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
