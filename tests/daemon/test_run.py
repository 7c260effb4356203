"""`sleeptime run`, from a log on disk to the hook."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from product import ask, claude_log, data, eventually, hook, mistake, run

from sleeptime.client.places import config, state
from sleeptime.daemon.ingest.watcher import Watcher


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


def append(path, text):
    with path.open("ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def set_settings(text):
    os.makedirs(config(), exist_ok=True)
    Path(config("config.toml")).write_text(text)


def test_a_log_written_in_pieces_is_stored_once_and_its_lesson_reaches_the_hook(daemon, logs):
    daemon(logs)
    for name in "ab":
        text = mistake(name)
        for start in range(0, len(text), 97):
            append(logs / f"{name}.jsonl", text[start : start + 97])
            time.sleep(0.01)
    assert "python3" in eventually(lambda: hook("SessionStart", cwd="/srv/shop"))
    eventually(lambda: ask("status")["tool_calls"] == 4)
    state = data("status")
    assert (state["sessions"], state["failed_calls"], state["daemon"]) == (2, 2, True)
    assert hook("SessionStart", cwd="/srv/other") == ""


@pytest.mark.slow
def test_a_session_is_reflected_on_only_once_it_is_idle(daemon, logs, monkeypatch):
    monkeypatch.setenv("SLEEPTIME_IDLE_SECONDS", "3")
    daemon(logs)
    (logs / "a.jsonl").write_text(mistake("a", at=(written := time.time()) - 4))
    eventually(lambda: data("list", "--all"))
    assert data("list", "--all")[0]["created"] >= written + 2.9


@pytest.mark.slow
def test_kill_9_at_any_point_loses_and_doubles_nothing(daemon, logs):
    chance = random.Random(9)
    turns = [(f"echo {number}", "ok", 0) for number in range(40)]
    texts = {name: (mistake(name) + claude_log(name + "2", *turns)).encode() for name in "abcd"}
    for round in range(6):
        process = daemon(logs, wait=round % 3 > 0)
        for name, text in texts.items():
            append(
                logs / f"{name}.jsonl", text[len(text) * round // 6 : len(text) * (round + 1) // 6]
            )
            time.sleep(chance.random() / 20)
        process.kill()
        process.wait()
    daemon(logs)
    eventually(lambda: (now := ask("status"))["tool_calls"] >= 168 and not now["waiting_sessions"])
    (bullet,) = eventually(lambda: data("list"))
    state = ask("status")
    assert (state["sessions"], state["tool_calls"], state["failed_calls"]) == (8, 168, 4)
    assert (bullet["support"], state["skipped"]) == (4, [])


def test_a_folder_that_appears_later_or_is_made_again_is_followed(daemon, tmp_path):
    logs = tmp_path / "not" / "yet"
    daemon(logs)
    assert ask("status")["skipped"] == [{"path": str(logs), "reason": "it does not exist yet"}]
    for number in (1, 2, 3):
        (logs / "deep").mkdir(parents=True)
        (logs / "deep" / "log.jsonl").write_text(mistake(f"s{number}"))
        eventually(lambda number=number: ask("status")["sessions"] == number)
        shutil.rmtree(logs)


def test_a_folder_that_is_made_just_before_its_parent_is_watched_is_followed(tmp_path):
    logs, watcher = tmp_path / "logs", Watcher(lambda _: None)
    schedule = watcher._observer.schedule

    def overtaken(*arguments, **options):
        logs.mkdir(exist_ok=True)
        return schedule(*arguments, **options)

    watcher._observer.schedule = overtaken
    watcher.follow([str(logs)])
    (logs / "a.jsonl").write_text("{}")
    assert eventually(watcher.take) == [str(logs / "a.jsonl")]
    watcher.stop()


def test_attach_and_detach_take_effect_in_a_running_daemon(daemon, logs):
    daemon()
    (logs / "a.jsonl").write_text(mistake("a"))
    run("attach", logs, "--project", "shop")
    assert eventually(lambda: data("list", "--all"))[0]["project"] == "shop"
    run("detach", logs)
    assert data("status")["sources"] == []


@pytest.mark.slow
def test_plain_duckdb_reads_the_snapshot_while_the_daemon_writes(daemon):
    daemon()
    reader = """if True:
        import duckdb, sys
        counts = [0]
        while counts[-1] < 30:
            with duckdb.connect(sys.argv[1], read_only=True) as snapshot:
                counts += snapshot.execute("SELECT count(*) FROM bullets").fetchone()
        assert counts == sorted(counts)"""
    with subprocess.Popen([sys.executable, "-c", reader, state("playbook.duckdb")]) as process:
        for number in range(30):
            ask("add", text=f"Rule number {number}.", project="shop")
        assert process.wait(60) == 0


def test_a_second_daemon_refuses_and_the_first_goes_on(daemon):
    daemon()
    second = run("run", check=False)
    assert second.returncode == 1
    assert "already running" in second.stderr
    assert ask("status")["daemon"]


def test_systemd_hears_of_readiness_life_and_a_clean_stop(daemon, home, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0sleeptime-test-{os.getpid()}")
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@sleeptime-test-{os.getpid()}")
        monkeypatch.setenv("WATCHDOG_USEC", "400000")
        process = daemon()
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
        process.terminate()
        eventually(lambda: systemd.recv(99) == b"STOPPING=1")
    assert process.wait(60) == 0
    assert not data("status")["daemon"]


def test_sighup_reloads_settings_and_keeps_the_old_ones_if_they_are_wrong(daemon):
    process = daemon()
    ask("add", text="Use tabs.", project="shop")
    set_settings("start_tokens = 0")
    process.send_signal(signal.SIGHUP)
    eventually(lambda: not ask("recall", project="shop")["bullets"])
    set_settings('reflect_schedule = "often"')
    process.send_signal(signal.SIGHUP)
    assert "reflect_schedule" in eventually(lambda: ask("status")["jobs"]["reload"]["problem"])
    assert not ask("recall", project="shop")["bullets"]


def test_the_daemon_answers_from_a_state_folder_too_deep_for_a_socket(daemon, home, monkeypatch):
    monkeypatch.setenv("SLEEPTIME_HOME", str(home / ("deep " * 30) / "it's here"))
    daemon()
    assert data("add", "Use tabs.")["status"] == "active"
