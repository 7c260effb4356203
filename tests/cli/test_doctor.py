"""`doctor` finds each broken link, and names its fix."""

import json
from pathlib import Path

import pytest
from model_server import Failure
from product import ask, claude_log, eventually, mistake, run

from sleeptime.cli.connect import wiring
from sleeptime.cli.connect.agents import known
from sleeptime.cli.doctor import delivery
from sleeptime.client.places import config, state


def doctor(wanted="broken"):
    """The text of each link in some state."""
    done = run("doctor", "--json", check=False)
    result = json.loads(done.stdout)
    broken = [check for check in result["checks"] if check["state"] == "broken"]
    assert (done.returncode, result["ok"]) == (bool(broken), not broken)
    assert all(check["fix"] for check in result["checks"] if check["state"] != "ok")
    chosen = [check for check in result["checks"] if check["state"] == wanted]
    return {check["link"]: f"{check['detail']} {check['fix']}" for check in chosen}


@pytest.fixture
def logs(home):
    (folder := home / ".claude/projects/shop").mkdir(parents=True)
    for name in "ab":
        (folder / f"{name}.jsonl").write_text(mistake(name))
    return folder


@pytest.mark.slow
def test_it_names_each_step_of_the_setup_until_nothing_is_broken(logs, daemon):
    broken = doctor()
    assert set(broken) == {"daemon", "claude"}
    assert "sleeptime connect claude" in broken["claude"]
    assert "sleeptime service install" in run("doctor", check=False).stdout
    run("connect", "claude", "--yes")
    daemon()
    eventually(lambda: ask("status")["bullets"])
    assert doctor() == {}
    assert "No bullet has reached an agent" in doctor("warning")["delivery"]
    run("detach")
    assert "are not followed" in doctor()["claude"]


@pytest.mark.slow
def test_it_works_when_the_settings_or_the_database_are_broken(logs):
    run("connect", "claude", "--yes")
    Path(config()).mkdir(parents=True, exist_ok=True)
    Path(config("config.toml")).write_text('nightly_schedule = "sometimes"')
    assert "nightly_schedule" in doctor()["settings"]
    Path(config("config.toml")).unlink()
    Path(state("live.duckdb")).write_bytes(b"not a database" * 1000)
    assert "live.duckdb" in doctor()["database"]
    assert "claude" in doctor("ok")


@pytest.mark.slow
def test_a_format_that_stops_yielding_is_broken(logs):
    with (logs / "a.jsonl").open("a") as log:
        log.write('{"type": "turn-v2", "words": "hello"}\n' * 2000)
    run("learn")
    assert "format may have changed" in doctor()["formats"]


@pytest.mark.slow
def test_a_service_that_is_down_and_a_lost_section_are_broken(home):
    (unit := home / ".config/systemd/user/sleeptime.service").parent.mkdir(parents=True)
    unit.touch()
    run("connect", "--file", file := home / "AGENTS.md", "--yes")
    file.write_text("Mine")
    broken = doctor()
    assert "systemctl --user restart sleeptime.service" in broken["daemon"]
    assert f"sleeptime connect --file {file}" in broken["file"]


@pytest.mark.slow
def test_a_model_that_refuses_and_a_budget_that_is_too_small_are_broken(logs, model, monkeypatch):
    model.script = lambda request: Failure(401)
    (logs / "c.jsonl").write_text(claude_log("c", "Go", ("make", "error: the oven is cold", 1)))
    monkeypatch.setenv("SLEEPTIME_DAILY_TOKENS", "0")
    assert "daily_tokens" in doctor()["budget"]
    monkeypatch.delenv("SLEEPTIME_DAILY_TOKENS")
    run("learn", "--yes", check=False)
    assert "learn --retry" in doctor()["model"]


def test_embedding_models_that_are_not_here_are_named(home, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(home))
    monkeypatch.setenv("SLEEPTIME_REFINE", "lazy")
    assert "not downloaded" in doctor("warning")["embeddings"]


@pytest.mark.parametrize(
    ("name", "keys", "value", "said"),
    [
        ("claude", ("hooks", "SubagentStart"), [], "lacks the hook for SubagentStart"),
        ("claude", ("disableAllHooks",), True, "`disableAllHooks`"),
        ("claude", ("hooks",), 3, "should be an object"),
        ("gemini", ("hooksConfig", "enabled"), False, "`hooksConfig.enabled`"),
        ("gemini", ("mcpServers", "sleeptime", "command"), "/gone/sleeptime", "does not run"),
        (
            "gemini",
            ("hooks", "AfterTool", 0, "hooks", 0, "command"),
            "/gone/sleeptime-hook",
            "not run",
        ),
        (
            "gemini",
            ("hooks", "AfterTool", 0, "hooks", 0, "command"),
            f"env SLEEPTIME_HOME=/other {wiring.program(wiring.HOOK)}",
            "another playbook",
        ),
        ("codex", ("description",), "Mine", "not approved"),
    ],
)
def test_each_fault_in_an_agents_wiring_is_found(name, keys, value, said):
    documents = wiring.wire(known()[name])
    documents[0].put(keys, value)
    for document in documents:
        document.path.parent.mkdir(exist_ok=True)
        document.path.write_bytes(document.content())
    (finding,) = delivery.agents(None, served_otherwise=False)
    assert (finding.link, finding.state) == (name, "broken")
    assert said in finding.detail
