"""`learn --cluster`, on a real Dask scheduler with two worker processes."""

import json
import subprocess

import pytest
from msgspec.structs import replace
from product import BIN, claude_log, eventually, mistake

from sleeptime.daemon import api, progress, startup
from sleeptime.daemon.ingest import cluster
from sleeptime.daemon.settings import Settings
from sleeptime.playbook.errors import UserError


@pytest.fixture
def dask(tmp_path):
    from distributed import Client

    card = tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", card]
    roles = [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "1"]] * 2]
    quiet = {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    processes = [subprocess.Popen([BIN / "dask", *role, *common], **quiet) for role in roles]
    try:
        eventually(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_playbook_of_a_local_run(
    dask, tmp_path, monkeypatch
):
    address, workers = dask
    (logs := tmp_path / "logs").mkdir()
    for n in range(60):
        rule = claude_log(f"r{n}", f"Always run check number {n % 7} before you commit.")
        (logs / f"{n}.jsonl").write_text(mistake(f"m{n}", cwd=f"/srv/{n % 9}") + rule)

    def learned(name, **arguments):
        monkeypatch.setenv("SLEEPTIME_HOME", str(tmp_path / name))
        with startup.opened(Settings()) as runtime:
            state = api.perform(runtime, "learn", {"paths": [str(logs)], **arguments})
            playbook = api.perform(runtime, "list", {})
        return (
            state.sessions,
            state.tool_calls,
            [replace(b, created=0, updated=0) for b in playbook],
        )

    local = learned("local")
    token = progress.listener.set(lambda _, done, total: done == 10 and workers[0].kill())
    assert learned("cluster", cluster=address) == local
    progress.listener.reset(token)
    assert (local[0], len(local[2]) > 9, workers[0].wait(5)) == (120, True, -9)


def test_a_scheduler_that_is_not_there_is_named(do, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "TIMEOUT_SECONDS", 1)
    with pytest.raises(UserError, match="No Dask scheduler answers"):
        do("learn", paths=[str(tmp_path)], cluster="tcp://127.0.0.1:1")
