"""A full disk, and files of ours that are damaged."""

import resource
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest
from product import BIN, answers, ask, claude_log, data, eventually, hook, mistake, run

from sleeptime.client import wire
from sleeptime.client.places import state
from sleeptime.daemon import api, startup
from sleeptime.daemon.runtime import Runtime
from sleeptime.daemon.settings import Settings
from sleeptime.playbook.errors import UserError
from sleeptime.store import damage


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@contextmanager
def no_room(pid=0):
    """No file of a process can grow, its own log included."""
    old = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, old[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, old)


def problems():
    return " ".join(job["problem"] for job in ask("status")["jobs"].values()).strip()


def outlasts(logs, full, why):
    (logs / "a.jsonl").write_text(mistake("a"))
    eventually(lambda: ask("status")["candidates"])
    with full:
        (logs / "b.jsonl").write_text(mistake("b"))
        turns = [(f"echo {number}", "ok", 0) for number in range(300)]
        (logs / "c.jsonl").write_text(claude_log("c", *turns))
        eventually(lambda: why in problems())
        with pytest.raises(wire.RefusedError, match=why):
            ask("backup")
        assert ask("status")["tool_calls"] < 304
    assert "python3" in eventually(lambda: hook("SessionStart", cwd="/srv/shop"))
    eventually(lambda: ask("status")["tool_calls"] >= 304)
    ask("backup")
    eventually(lambda: not problems())
    status = ask("status")
    assert (status["sessions"], status["tool_calls"], status["skipped"]) == (3, 304, [])


def test_a_daemon_that_can_write_nothing_says_so_and_goes_on_by_itself_later(daemon, logs):
    outlasts(logs, no_room(daemon(logs).pid), "File too large")


@pytest.mark.slow
def test_so_does_one_on_a_full_file_system(logs, tmp_path, monkeypatch):
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=16m tmpfs {shlex.quote(str(disk))}"
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*private, mount]).returncode:
        pytest.skip("this machine allows no mount namespace")
    monkeypatch.setenv("SLEEPTIME_HOME", str(disk / "state"))
    process = subprocess.Popen(
        [*private, f'{mount} && exec "$0" run "$1"', BIN / "sleeptime", logs]
    )
    inside = Path(f"/proc/{process.pid}/root{disk}")
    monkeypatch.setenv("SLEEPTIME_HOME", str(inside / "state"))

    @contextmanager
    def full():
        eventually(lambda: "curate" in ask("status")["jobs"])
        with pytest.raises(OSError, match="No space"):
            (inside / "ballast").write_bytes(bytes(17 << 20))
        yield
        (inside / "ballast").unlink()

    try:
        eventually(answers)
        outlasts(logs, full(), "No space left")
    finally:
        process.kill()
        process.wait()


def test_the_store_works_again_after_a_failed_checkpoint(runtime, do):
    do("add", text="One.")
    with no_room(), pytest.raises(duckdb.FatalException):
        runtime.store.rows("CHECKPOINT")
    do("add", text="Two.")
    assert [bullet.content for bullet in do("list")] == ["One.", "Two."]


def test_it_does_not_start_afresh_then_if_its_file_has_been_deleted(runtime, do):
    do("add", text="One.")
    with no_room(), pytest.raises(duckdb.FatalException):
        runtime.store.rows("CHECKPOINT")
    runtime.store.path.unlink()
    with pytest.raises(UserError, match="is missing"):
        do("list")


def test_a_first_start_with_no_room_leaves_nothing_that_passes_for_damage():
    with no_room(), pytest.raises(UserError, match="File too large"):
        Runtime(Settings())
    assert data("list") == []


@pytest.mark.slow
def test_a_forget_that_failed_halfway_is_finished_by_the_running_daemon(daemon, monkeypatch):
    monkeypatch.setenv("SLEEPTIME_RESCAN_SCHEDULE", "1s")
    daemon()
    ask("add", text="Ask the zebrafrog.", project="shop")
    (obstacle := Path(state("playbook.duckdb.draft"))).mkdir()
    with pytest.raises(wire.RefusedError):
        ask("forget", text="zebrafrog")
    assert ask("status")["jobs"]["forget"]["problem"]
    obstacle.rmdir()
    eventually(lambda: ask("status")["jobs"]["forget"]["succeeded"])
    assert ask("recall", project="shop")["bullets"] == []


def spoil(path, marker=b""):
    """Overwrite a byte of the block that holds a marker, or else the file's header."""
    content = bytearray(path.read_bytes())
    content[content.index(marker) if marker else 9] ^= 0xFF
    path.chmod(0o600)
    with path.open("r+b") as file:
        file.write(content)


@pytest.mark.slow
def test_damage_found_in_mid_run_is_named_and_a_backup_is_restored_without_a_restart(daemon, logs):
    with startup.opened(Settings()) as runtime:
        api.perform(runtime, "add", {"text": "Use tabs."})
        runtime.store.rows("SET force_compression = 'uncompressed'")
        runtime.store.rows(
            """INSERT INTO events (session, text)
            SELECT 's', if(range = 10000, '8 zebrafrog', md5(range::VARCHAR)) FROM range(20000)"""
        )
        saved = api.perform(runtime, "backup", {})
    spoil(Path(state("live.duckdb")), b"zebrafrog")
    daemon(logs)
    with pytest.raises(
        wire.RefusedError, match=f"damaged. `sleeptime restore` goes back to {saved}"
    ):
        ask("backup")
    assert "is damaged" in problems()
    run("restore", "--yes")
    ask("backup")
    assert [bullet["content"] for bullet in data("list")] == ["Use tabs."]
    assert len(list(Path(state()).glob("damaged-*/live.duckdb"))) == 1
    assert not problems()


@pytest.mark.parametrize("remains", [0, 5000, 20_000])
def test_a_damaged_backup_goes_with_a_forget_and_does_not_block_it(runtime, do, remains):
    do("add", text="Ask the zebrafrog.")
    whole, broken = Path(do("backup")), Path(do("backup"))
    broken.write_bytes(broken.read_bytes()[:remains])
    receipt = do("forget", text="zebrafrog")
    assert (len(receipt.removed.bullets), receipt.deleted) == (1, [str(broken)])
    assert damage.list_backups(runtime.folder) == [whole]


@pytest.mark.slow
def test_a_backup_from_a_newer_release_is_kept_and_reported_but_blocks_no_start():
    run("add", "Ask the zebrafrog.")
    with duckdb.connect(saved := data("backup")["path"]) as backup:
        backup.execute("UPDATE notes SET value = '999' WHERE name = 'schema'")
    assert "newer sleeptime" in run("forget", "--text", "zebrafrog", "--yes", check=False).stderr
    status = data("status")
    assert (status["bullets"], saved in status["jobs"]["forget"]["problem"]) == (0, True)


def test_a_database_from_a_newer_release_is_refused_and_left_as_it_is():
    with startup.opened(Settings()) as runtime:
        runtime.store.set_version("schema", 999)
    before = runtime.store.path.read_bytes()
    assert "newer sleeptime" in run("run", check=False).stderr
    assert runtime.store.path.read_bytes() == before


def test_a_damaged_snapshot_is_made_again_when_it_is_read(runtime, do):
    do("add", text="Use tabs.", project="shop")
    spoil(runtime.snapshot)
    assert len(do("recall", project="shop").bullets) == 1


def test_a_daemon_replaces_a_damaged_snapshot_before_anyone_asks(daemon):
    run("add", "Use tabs.", "--global")
    spoil(path := Path(state("playbook.duckdb")))
    assert hook("SessionStart", cwd="/") == ""
    spoilt = path.stat().st_ino
    daemon()
    eventually(lambda: path.stat().st_ino != spoilt)
    with duckdb.connect(path, read_only=True) as snapshot:
        assert snapshot.execute("SELECT content FROM bullets").fetchall() == [("Use tabs.",)]
