"""Clocks that jump. To a process, a suspend is a jump forward."""

import time
from datetime import UTC, datetime

import pytest
import time_machine
from msgspec.structs import replace
from product import eventually, mistake

from sleeptime.daemon import model, nightly
from sleeptime.daemon.ingest import following, retention, scan
from sleeptime.daemon.process.daemon import Daemon
from sleeptime.store import backups, damage, spend

DAY, YEAR = 86400, 365 * 86400


@pytest.fixture
def clock():
    with time_machine.travel(datetime(2030, 1, 1, 12, tzinfo=UTC)) as traveller:
        yield traveller


@pytest.fixture
def start(clock, runtime, tmp_path):
    """Starts the daemon's jobs in this process, where the clock can be moved."""
    started = []

    def start(**changed):
        following.attach(runtime, following.name(runtime, [str(tmp_path)]))
        started.append(daemon := Daemon(runtime))
        daemon.configure(replace(runtime.settings, refine="manual", **changed))
        daemon.schedule.start()
        eventually(lambda: runtime.store.state().nightly and "curate" in runtime.health())
        return daemon

    yield start
    for daemon in started:
        daemon.stop()


def events(runtime):
    return runtime.store.column("SELECT count(*) FROM events")[0]


def test_a_jump_forward_expires_nothing_that_night_and_catches_up_on_the_rest(
    start, clock, runtime, do, tmp_path
):
    (tmp_path / "old.jsonl").write_text(mistake("old"))
    (tmp_path / "new.jsonl").write_text(mistake("new", at=time.time()))
    daemon = start()
    eventually(lambda: do("status").candidates and do("status").waiting_sessions == 1)
    stored = events(runtime)
    clock.shift(40 * DAY)
    daemon.check_clock()
    eventually(lambda: do("status").bullets and damage.list_backups(runtime.folder))
    eventually(lambda: (runtime.store.state().nightly or 0) > time.time() - DAY)
    assert (events(runtime), len(damage.list_backups(runtime.folder))) == (stored, 1)
    clock.shift(DAY)
    daemon.check_clock()
    eventually(lambda: not events(runtime))
    assert do("status").bullets == 1


def test_events_that_were_never_reflected_on_never_expire(clock, runtime, tmp_path):
    (tmp_path / "a.jsonl").write_text(mistake("a"))
    scan.scan(runtime, following.name(runtime, [str(tmp_path)]))
    stored = events(runtime)
    clock.shift(YEAR)
    retention.expire(runtime)
    assert events(runtime) == stored > 0


@pytest.mark.slow
def test_a_jump_back_stalls_neither_schedules_nor_sessions(start, clock, runtime, do, tmp_path):
    (tmp_path / "a.jsonl").write_text(mistake("a", at=time.time()))
    daemon = start(rescan_schedule="0.2s")
    eventually(lambda: do("status").waiting_sessions)
    clock.shift(-YEAR)
    daemon.check_clock()
    eventually(lambda: do("status").candidates)
    later = time.time() + 1
    eventually(lambda: later < runtime.health()["ingest"].succeeded < later + DAY)
    clock.shift(DAY)
    daemon.check_clock()
    eventually(lambda: damage.list_backups(runtime.folder))


@pytest.mark.parametrize("schedule", ["0 3 * * *", "1d"])
def test_a_night_that_the_daemon_was_off_for_is_caught_up(start, runtime, schedule):
    runtime.store.set_state(nightly=time.time() - DAY - 60)
    start(nightly_schedule=schedule)
    eventually(lambda: damage.list_backups(runtime.folder))


def test_a_log_from_a_clock_that_runs_ahead_still_goes_idle(start, do, tmp_path):
    (tmp_path / "a.jsonl").write_text(mistake("a", at=time.time() + YEAR))
    start(idle_seconds=0.3)
    eventually(lambda: do("status").candidates)


def test_backups_from_a_clock_that_ran_ahead_do_not_push_out_new_ones(clock, runtime):
    for _ in range(backups.KEPT):
        nightly.nightly(runtime)
    clock.shift(-YEAR)
    newest = backups.back_up(runtime.store, "nightly")
    assert damage.list_backups(runtime.folder)[0] == newest


def test_a_clock_that_ran_ahead_leaves_the_model_no_endless_pause_or_day(clock, runtime):
    until = time.time() + 900
    assert model.holds(until, time.time())
    assert spend.reserve(runtime.store, time.time(), 100, budget=100)
    clock.shift(-YEAR)
    assert not model.holds(until, time.time())
    assert not spend.reserve(runtime.store, time.time(), 100, budget=100)
    clock.shift(DAY)
    assert spend.reserve(runtime.store, time.time(), 100, budget=100)
