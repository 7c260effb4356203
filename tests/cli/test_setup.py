"""`setup`, in a home of its own and against stand-ins for systemctl and loginctl."""

import pytest
from product import data, mistake, run
from terminal import converse

UNIT = ".config/systemd/user/sleeptime.service"
CONFIG = ".config/sleeptime/config.toml"


@pytest.fixture(autouse=True)
def calls(home, tmp_path, monkeypatch):
    """A newcomer who has used Claude Code. No real agent or service manager is on the PATH."""
    for name in ("systemctl", "loginctl"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/calls\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    (logs := home / ".claude/projects/shop").mkdir(parents=True)
    for name in "ab":
        (logs / f"{name}.jsonl").write_text(mistake(name))
    return tmp_path / "calls"


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.slow
def test_yes_does_it_all_but_names_no_model_and_a_second_run_changes_nothing(home, calls, daemon):
    first = run("setup", "--yes").stdout
    assert "Found Claude Code." in first
    assert "2 calls, 2 sessions" in first
    assert "sleeptime-hook" in (home / ".claude/settings.json").read_text()
    assert "--user restart sleeptime.service" in calls.read_text()
    assert not (home / CONFIG).exists()
    daemon()
    before = files(home / ".claude"), files(home / ".config"), calls.read_text()
    second = run("setup", "--yes").stdout
    assert "connected already" in second
    assert "running already" in second
    assert (files(home / ".claude"), files(home / ".config"), calls.read_text()) == before
    assert len(data("list")) == 1


def test_nothing_is_changed_without_a_terminal_or_without_the_first_yes(home, calls):
    before = files(home)
    done = run("setup", check=False, input="y\n" * 9)
    assert (done.returncode, "--yes" in done.stderr) == (1, True)
    assert converse(["setup"], ("Learn from them?", "\n"))[0] == 0
    assert (files(home), calls.exists()) == (before, False)


def test_each_step_needs_its_own_yes(home, calls):
    before = files(home / ".claude")
    code, _ = converse(
        ["setup"],
        ("Learn from them?", "y\n"),
        ("Name a model?", "n\n"),
        ("Make these changes?", "n\n"),
        ("log out?", "n\n"),
    )
    assert (code, len(data("list"))) == (0, 1)
    assert (files(home / ".claude"), files(home / ".config"), calls.exists()) == (before, {}, False)


def test_a_model_is_added_to_the_users_own_settings_and_is_sent_nothing_yet(home):
    (home / CONFIG).parent.mkdir(parents=True)
    (home / CONFIG).write_text("# mine\ndaily_tokens = 5000\n")
    converse(
        ["setup"],
        ("Learn from them?", "y\n"),
        ("Name a model?", "y\n"),
        ("agent/NAME", "openai/local\n"),
        ("Make this change?", "y\n"),
        ("Make these changes?", "n\n"),
        ("log out?", "n\n"),
    )
    assert (home / CONFIG).read_text() == '# mine\ndaily_tokens = 5000\nmodel = "openai/local"\n'
    assert data("status")["model"]["today"]["calls"] == 0


def test_a_mistyped_model_is_not_written(home):
    done = run("setup", "--yes", "--model", "agent/claud", check=False)
    assert (done.returncode, "agent/claud is no model's name" in done.stderr) == (1, True)
    assert not (home / CONFIG).exists()


def test_a_step_that_fails_is_named_and_the_others_are_still_done(home):
    (home / ".claude/settings.json").write_text("{broken")
    done = run("setup", "--yes", check=False)
    assert (done.returncode, "Not set up: Claude Code." in done.stderr) == (1, True)
    assert (home / ".claude/settings.json").read_text() == "{broken"
    assert (home / UNIT).exists()


def test_with_no_logs_yet_it_still_connects(home):
    (home / ".claude/projects").rename(home / "elsewhere")
    assert "Found no logs yet" in run("setup", "--yes").stdout
    assert "sleeptime-hook" in (home / ".claude/settings.json").read_text()
