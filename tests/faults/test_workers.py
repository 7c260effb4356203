"""Workers that die, hang or would outlive us, and whose work comes first."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextvars import copy_context
from pathlib import Path

import pytest
from product import eventually, mistake

from sleeptime.daemon import workers
from sleeptime.daemon.ingest import scan
from sleeptime.daemon.workers import WorkerLost, Workers


@pytest.fixture
def pool():
    yield (started := Workers(1))
    started.close()


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def unattended(function, *arguments):
    context = copy_context()
    context.run(workers.unattended.set, True)
    return context.run(function, *arguments)


def test_a_hung_worker_is_ended_and_the_next_call_gets_another(pool):
    hung = pool.run(os.getpid)
    with pytest.raises(WorkerLost, match="no answer"):
        pool.run(time.sleep, 600, timeout=0.2)
    assert pool.run(os.getpid) != hung
    assert not running(hung)


def test_so_is_one_that_does_not_even_take_its_work(pool):
    os.kill(pool.run(os.getpid), signal.SIGSTOP)
    with pytest.raises(WorkerLost, match="no answer"):
        pool.run(len, bytes(1 << 20), timeout=0.2)


def test_a_worker_that_is_killed_at_work_costs_nothing(runtime, do, tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "SMALL", 0)
    (tmp_path / "a.jsonl").write_text(mistake("a"))
    os.kill(victim := runtime.workers.run(os.getpid), signal.SIGSTOP)
    threading.Timer(0.5, os.kill, [victim, signal.SIGKILL]).start()
    status = do("learn", paths=[str(tmp_path)])
    assert (status.tool_calls, status.skipped) == (2, [])


def test_a_file_that_kills_every_worker_is_reported_and_blocks_no_other(
    runtime, do, tmp_path, monkeypatch
):
    real = runtime.workers.run

    def fatal(function, work):
        return real(os._exit, 1) if "/a.jsonl" in repr(work) else real(function, work)

    for name in "ab":
        (tmp_path / f"{name}.jsonl").write_text(mistake(name))
    with monkeypatch.context() as broken:
        broken.setattr(scan, "SMALL", 0)
        broken.setattr(runtime.workers, "run", fatal)
        status = do("learn", paths=[str(tmp_path)])
    assert (status.sessions, "worker was killed" in status.skipped[0].reason) == (1, True)
    status = do("learn", paths=[str(tmp_path)])
    assert (status.sessions, status.skipped) == (2, [])


@pytest.mark.parametrize("stopped", [False, True])
def test_no_worker_outlives_its_parent_even_when_stuck_in_a_library(stopped):
    parent = """if True:
        import os, re
        from sleeptime.daemon.workers import Workers
        pool = Workers(1)
        print(pool.run(os.getpid), flush=True)
        pool.run(re.match, "(a+)+b", "a" * 99)"""
    with subprocess.Popen([sys.executable, "-c", parent], stdout=subprocess.PIPE) as process:
        worker = int(process.stdout.readline())
        eventually(lambda: ") R " in Path(f"/proc/{worker}/stat").read_text())
        if stopped:
            os.kill(worker, signal.SIGSTOP)
        process.kill()
    try:
        eventually(lambda: not running(worker), 20)
    finally:
        if running(worker):
            os.kill(worker, signal.SIGKILL)


def test_only_work_that_nobody_waits_for_gives_way_to_other_programs(pool):
    assert unattended(lambda: list(pool.map(os.nice, [0]))) == [19]
    disk = unattended(pool.run, subprocess.getoutput, "ionice")
    assert re.search("idle|not found", disk)
    assert pool.run(os.nice, 0) == os.nice(0)


def test_a_job_stops_giving_way_while_a_person_waits_for_it(runtime):
    def command():
        with runtime.job("ingest"):
            pass

    with runtime.job("ingest"):
        (person := threading.Thread(target=command)).start()
        eventually(lambda: unattended(runtime.workers.run, os.nice, 0) == os.nice(0))
    person.join()
    assert unattended(runtime.workers.run, os.nice, 0) == 19
