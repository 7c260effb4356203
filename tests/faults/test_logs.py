"""Logs, sessions and lessons that break something, and must not hold up the rest."""

import os
import re
import signal
import threading
from pathlib import Path

import pytest
from product import ask, eventually, mistake

from sleeptime.daemon.curate import curation
from sleeptime.daemon.ingest import following, spool
from sleeptime.daemon.reflect import reflection
from sleeptime.store import evidence, sessions


@pytest.fixture
def logs(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    return folder


def write(logs, names):
    for name in names:
        (logs / f"{name}.jsonl").write_text(mistake(name, cwd=f"/srv/{name}"))


def problems(do):
    return {name: job.problem for name, job in do("status").jobs.items() if job.problem}


def break_on(monkeypatch, module, name, poisoned):
    """Have a function write as usual and then raise, as a constraint at the end would."""
    real = getattr(module, name)

    def broken(*arguments):
        result = real(*arguments)
        if poisoned(*arguments):
            raise ValueError("text from a log")
        return result

    monkeypatch.setattr(module, name, broken)


def holds_b(store, events, now):
    return any(event.session == "b" for *_, event in events)


def test_a_file_that_the_store_raises_on_is_reported_and_read_later(do, logs, monkeypatch):
    write(logs, "abc")
    with monkeypatch.context() as fault:
        break_on(fault, sessions, "add_events", holds_b)
        status = do("learn", paths=[str(logs)])
    ((path, reason),) = [(each.path, each.reason) for each in status.skipped]
    assert (status.tool_calls, path) == (4, str(logs / "b.jsonl"))
    assert "ValueError" in reason
    assert "text from a log" not in reason
    status = do("learn", paths=[str(logs)])
    assert (status.tool_calls, status.candidates, status.skipped) == (6, 3, [])


def test_a_recorded_run_that_the_store_raises_on_is_set_aside(runtime, do, monkeypatch):
    for name in "abc":
        spool.receive_runs(runtime, [spool.Run(name, [{"role": "user", "content": f"Hi {name}"}])])
    break_on(monkeypatch, sessions, "add_events", holds_b)
    spool.drain(runtime)
    assert (do("status").sessions, len(do("status").skipped)) == (2, 1)


@pytest.mark.parametrize("job", ["reflect", "curate"])
def test_a_session_or_lesson_that_breaks_a_job_waits_alone(runtime, do, logs, monkeypatch, job):
    def from_b(store, lessons):
        return "b" in {row.session for row in evidence.evidence(store, lessons)}

    write(logs, "abc")
    with monkeypatch.context() as fault:
        if job == "reflect":
            break_on(fault, sessions, "mark_reflected", lambda store, marks: "b" in marks)
            with pytest.raises(Exception, match="1 of 3 sessions"):
                do("learn", paths=[str(logs)])
        else:
            break_on(fault, curation, "rederive", from_b)
            do("learn", paths=[str(logs)])
    failed, due = re.search(r"(\d+) of (\d+)", problems(do)[job]).groups()
    assert (do("status").candidates, 3 * int(failed)) == (2, int(due))
    assert do("learn", paths=[str(logs)]).candidates == 3
    assert problems(do) == {}


def test_a_source_given_a_project_during_reflection_is_learned_under_it(
    runtime, do, logs, monkeypatch
):
    def rename(*_):
        (
            user := threading.Thread(target=following.name, args=(runtime, [str(logs)], "new"))
        ).start()
        user.join()

    write(logs, "a")
    with monkeypatch.context() as meanwhile:
        break_on(meanwhile, reflection, "reflect_under_every_name", rename)
        with pytest.raises(Exception, match="done again"):
            do("learn", paths=[str(logs)])
    assert do("learn", paths=[str(logs)]).candidates == 1
    assert [bullet.project for bullet in do("list", statuses=["candidate"])] == ["new"]


def test_what_is_no_log_is_reported_while_it_is_there_and_blocks_nothing(daemon, logs):
    daemon(logs)
    eventually(lambda: "ingest" in ask("status")["jobs"])
    os.mkfifo(logs / "pipe.jsonl")
    (logs / "self.jsonl").symlink_to("self.jsonl")
    (logs / "round").symlink_to(logs)
    (logs / "noise.jsonl").write_bytes(bytes(range(256)) * 9)
    (latin := logs / os.fsdecode(b"caf\xe9.jsonl")).write_text(mistake("latin"))
    write(logs, "z")
    eventually(lambda: len((now := ask("status"))["skipped"]) == 4 and now["sessions"] == 1)
    assert not any(job["problem"] for job in ask("status")["jobs"].values())
    for name in ("pipe", "self", "noise"):
        (logs / f"{name}.jsonl").unlink()
    assert ["UTF-8" in each["reason"] for each in ask("status")["skipped"]] == [True]
    latin.rename(logs / "cafe.jsonl")
    status = ask("learn", paths=[str(logs)])
    assert (status["sessions"], status["skipped"]) == (2, [])


def test_a_folder_that_can_be_read_again_leaves_the_status(do, logs, monkeypatch):
    def denied(path, scandir=os.scandir):  # the tests may run as root, whom no mode stops
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    (logs / "locked").mkdir()
    write(logs / "locked", "a")
    with monkeypatch.context() as fault:
        fault.setattr(os, "scandir", denied)
        assert "Permission denied" in do("learn", paths=[str(logs)]).skipped[0].reason
    status = do("learn", paths=[str(logs)])
    assert (status.sessions, status.skipped) == (1, [])


def test_a_log_whose_event_the_kernel_dropped_is_read_at_once(daemon, logs, monkeypatch):
    monkeypatch.setenv("SLEEPTIME_RESCAN_SCHEDULE", "1d")
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if queue > 1 << 20:
        pytest.skip("this machine's inotify queue is too long to fill")
    process = daemon(logs)
    eventually(lambda: "ingest" in ask("status")["jobs"])
    process.send_signal(signal.SIGSTOP)
    with (logs / "1.txt").open("wb", 0) as first, (logs / "2.txt").open("wb", 0) as second:
        for _ in range(queue):  # by turns, since the kernel merges an event with its twin
            first.write(b".")
            second.write(b".")
    write(logs, "a")
    process.send_signal(signal.SIGCONT)
    eventually(lambda: ask("status")["sessions"] == 1)
