"""kill -9 at random moments. SLEEPTIME_TEST_KILLS sets how many there are in all."""

import math
import os
import random
import select
import shutil
import subprocess
import sys
import time
from pathlib import Path

import doomed
import pytest
from msgspec.structs import replace
from product import apply, claude_log, mistake

from sleeptime.client.places import state
from sleeptime.daemon import api, startup
from sleeptime.daemon.settings import Settings
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.delta import Delta
from sleeptime.store import damage, snapshot
from sleeptime.store.database import Store

STEPS = ("ingest", "jobs", "compaction", "forget", "migration")
KILLS = math.ceil(int(os.environ.get("SLEEPTIME_TEST_KILLS", 15)) / len(STEPS))

# Everything but the moments at which rows were written.
TABLES = (
    "SELECT * EXCLUDE stored FROM events",
    "SELECT key, origin FROM seen",
    "FROM sessions",
    "FROM files",
    "FROM evidence",
    "FROM uncurated",
    "FROM votes",
    "FROM failures",
    "SELECT * EXCLUDE (created, updated) FROM bullets",
    "SELECT change, step, actor, action, item FROM journal",
    "SELECT count(*) FROM tombstones",
)


@pytest.fixture
def logs(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    chatter = [(f"echo {number}", "ok", 0) for number in range(8)]
    for number in range(12):
        cwd = f"/srv/shop{number % 4}"
        text = mistake(f"m{number}", cwd=cwd) + claude_log(f"c{number}", *chatter, cwd=cwd)
        (folder / f"{number}.jsonl").write_text(text)
    rule = f"Always run the {doomed.MARKER} checker before you commit."
    (folder / "secret.jsonl").write_text(claude_log("secret", rule, cwd="/srv/lab"))
    return str(folder)


def prepare(step, logs):
    if step != "ingest":  # which also has the database to make
        doomed.take("ingest" if step == "jobs" else "jobs", logs)
    with startup.opened(Settings()) as runtime:
        if step == "compaction":
            twins = [
                Bullet("", "shop", "notes", f"Rule {number // 2}.", Status.ACTIVE, Author.USER)
                for number in range(40)
            ]
            apply(runtime, [Delta("add", None, twin) for twin in twins], "user")
        elif step == "forget":
            api.perform(runtime, "backup", {})
    if step == "ingest":
        for path in runtime.folder.iterdir():
            path.unlink()


def attempt(step, logs, seconds):
    """How long a step took, or None if it was killed for taking longer than some seconds."""
    command = [sys.executable, doomed.__file__, step, logs]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdout.read(1)
        began = time.monotonic()
        if select.select([process.stdout], [], [], seconds)[0]:
            assert process.stdout.read(1), "it failed by itself"
            return time.monotonic() - began
        process.kill()
    return None


def outcome():
    with startup.opened(Settings()) as runtime:
        tables = [runtime.store.rows(f"FROM ({query}) ORDER BY ALL") for query in TABLES]
        status = api.perform(runtime, "status", {})
        with snapshot.opened(runtime.snapshot) as published:
            active = published.connection.execute("FROM playbook.bullets ORDER BY id").fetchall()
    assert [job for job in status.jobs.values() if job.problem] == []
    assert len(active) == status.bullets
    for backup in damage.list_backups(runtime.folder):
        Store(backup).close()
    found = subprocess.run(["grep", "-rqa", doomed.MARKER, runtime.folder]).returncode == 0
    return tables, active, replace(status, jobs={}), found


@pytest.mark.slow
@pytest.mark.parametrize("step", STEPS)
def test_a_killed_step_that_is_run_again_ends_as_an_undisturbed_one(
    step, logs, tmp_path, monkeypatch
):
    prepare(step, logs)
    doomed.arrange(step, monkeypatch.setattr)
    before, folder = tmp_path / "before", Path(state())
    shutil.copytree(folder, before)
    span = attempt(step, logs, None)
    *_, marker_stays = undisturbed = outcome()
    assert marker_stays or step != "ingest"
    assert not marker_stays or step != "forget"

    chance, kills = random.Random(step), 0
    while kills < KILLS:
        shutil.rmtree(folder)
        shutil.copytree(before, folder)
        # One kill in each part of the step. If the machine has sped up, that one is tried again.
        if took := attempt(step, logs, span * (kills + chance.random()) / KILLS):
            span = took
            continue
        kills += 1
        doomed.take(step, logs)
        assert outcome() == undisturbed, f"kill {kills}"
