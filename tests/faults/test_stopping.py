"""Stopping at a bad moment, and systemd's watchdog."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from product import answers, ask, claude_log, data, eventually, mistake

from sleeptime.client import wire
from sleeptime.client.places import state
from sleeptime.daemon.publish.publishing import publish

# A daemon with two more operations, which hold the store for ever.
HOLDER = """if True:
    import threading
    from sleeptime.daemon.process.run import run
    from sleeptime.daemon.operation import operation

    @operation("admin")
    def toil(runtime):
        with runtime.store.transaction():
            runtime.store.rows("SELECT max(hash(range)) FROM range(1_000_000_000_000_000)")

    @operation("admin")
    def deadlock(runtime):
        with runtime.store.transaction():
            threading.Event().wait()

    run()"""


@pytest.fixture
def systemd(monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
        link.bind(f"\0sleeptime-faults-{os.getpid()}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@sleeptime-faults-{os.getpid()}")
        monkeypatch.setenv("WATCHDOG_USEC", "400000")
        yield link


@pytest.fixture
def holding(systemd):
    """Starts a daemon, and has an operation take its store."""
    process = subprocess.Popen([sys.executable, "-c", HOLDER])

    def hold(operation):
        eventually(answers)
        with suppress(TimeoutError):
            wire.call(operation, {}, timeout=0.5)
        with pytest.raises(TimeoutError):  # noqa: PT012
            while True:
                wire.call("status", {}, timeout=1)
        return process

    yield hold
    process.kill()
    process.wait()


def hears(systemd, seconds):
    """Whether anything new comes in some seconds."""
    systemd.setblocking(False)
    with suppress(BlockingIOError):
        while systemd.recv(99):
            pass
    systemd.settimeout(seconds)
    with suppress(TimeoutError):
        return systemd.recv(99) == b"WATCHDOG=1"
    return False


def children(process):
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    with suppress(OSError):
        return [pid for each in lists for pid in each.read_text().split()]


@pytest.mark.slow
def test_long_work_feeds_the_watchdog_and_holds_up_neither_a_reload_nor_a_stop(holding, systemd):
    process = holding("toil")
    process.send_signal(signal.SIGHUP)
    assert all(hears(systemd, 20) for _ in range(8))
    process.terminate()
    assert process.wait(20) == 0
    assert not data("status")["daemon"]


@pytest.mark.slow
def test_a_deadlock_starves_the_watchdog(holding, systemd):
    holding("deadlock")
    eventually(lambda: not hears(systemd, 1.5), 30)


@pytest.mark.parametrize("take", ["job", "publish"])
def test_taking_locks_in_the_order_that_deadlocks_is_an_error_at_once(runtime, take):
    with runtime.store.transaction(), pytest.raises(RuntimeError, match="deadlock"):
        publish(runtime) if take == "publish" else runtime.job("any").__enter__()


@pytest.mark.slow
def test_sigterm_in_a_backfill_is_clean_and_leaves_no_worker_and_no_false_problem(daemon, tmp_path):
    turns = [(f"echo {number}", "ok " * 50, 0) for number in range(400)]
    for number in range(12):
        (tmp_path / f"{number}.jsonl").write_text(claude_log(f"s{number}", *turns))
    process = daemon(tmp_path, wait=False)
    workers = eventually(lambda: children(process))
    process.terminate()
    assert process.wait(20) == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in workers)
    assert not any(job["problem"] for job in data("status")["jobs"].values())
    assert data("learn", tmp_path)["tool_calls"] == 4800


@pytest.mark.slow
def test_sigterm_does_not_wait_for_a_model_that_hangs(daemon, model, tmp_path, monkeypatch):
    monkeypatch.setenv("SLEEPTIME_IDLE_SECONDS", "0")
    called, over = threading.Event(), threading.Event()
    model.script = lambda request: called.set() or (over.wait(120) and "")
    process = daemon(tmp_path)
    (tmp_path / "a.jsonl").write_text(mistake("a", at=time.time() + 1))
    try:
        eventually(called.is_set, 300)
        assert ask("status")["candidates"] == 1
        process.terminate()
        assert process.wait(20) == 0
    finally:
        over.set()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_daemon_that_waits_for_the_store_says_so_and_stops_cleanly(daemon, runtime, home, number):
    process = daemon(wait=False)
    eventually(lambda: "waiting" in (home / "daemon.err").read_text())
    process.send_signal(number)
    assert process.wait(20) == 0
    assert not Path(state("daemon.sock")).exists()
