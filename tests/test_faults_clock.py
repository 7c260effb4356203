"""Clocks that jump. To a process, a suspend is a jump forward."""

import time
from datetime import UTC, datetime

import pytest
import time_machine
from msgspec.structs import replace
from product import eventually, mistake

from sleeptime.daemon import cycle
from sleeptime.daemon.llm import model
from sleeptime.daemon.logs import following, ingest
from sleeptime.daemon.process import duties
from sleeptime.store import copies, damage, spend

DAY, YEAR = 86400, 365 * 86400


@pytest.fixture
def clock():
    with time_machine.travel(datetime(2030, 1, 1, 12, tzinfo=UTC)) as traveller:
        yield traveller


@pytest.fixture
def start(clock, memory, tmp_path):
    """Starts the daemon's jobs in this process, where the clock can be moved."""
    started = []

    def start(**changed):
        following.attach(memory, following.name(memory, [str(tmp_path)]))
        started.append(daemon := duties.Daemon(memory))
        daemon.configure(replace(memory.settings, refine="manual", **changed))
        daemon.schedule.start()
        eventually(lambda: memory.store.note("nightly", float, 0) and "curate" in memory.health())
        return daemon

    yield start
    for daemon in started:
        daemon.stop()


def events(memory):
    return memory.store.column("SELECT count(*) FROM events")[0]


def test_a_jump_forward_expires_nothing_that_night_and_catches_up_on_the_rest(
    start, clock, memory, do, tmp_path
):
    (tmp_path / "old.jsonl").write_text(mistake("old"))
    (tmp_path / "new.jsonl").write_text(mistake("new", at=time.time()))
    daemon = start()
    eventually(lambda: do("status").candidates and do("status").waiting_sessions == 1)
    stored = events(memory)
    clock.shift(40 * DAY)
    daemon.mind_clock()
    eventually(lambda: do("status").bullets and damage.backups(memory.folder))
    eventually(lambda: memory.store.note("nightly", float, 0) > time.time() - DAY)
    assert (events(memory), len(damage.backups(memory.folder))) == (stored, 1)
    clock.shift(DAY)
    daemon.mind_clock()
    eventually(lambda: not events(memory))
    assert do("status").bullets == 1


def test_events_that_were_never_reflected_on_never_expire(clock, memory, tmp_path):
    (tmp_path / "a.jsonl").write_text(mistake("a"))
    ingest.scan(memory, following.name(memory, [str(tmp_path)]))
    stored = events(memory)
    clock.shift(YEAR)
    cycle.expire(memory)
    assert events(memory) == stored > 0


def test_a_jump_back_stalls_neither_schedules_nor_sessions(start, clock, memory, do, tmp_path):
    (tmp_path / "a.jsonl").write_text(mistake("a", at=time.time()))
    daemon = start(rescan_schedule="0.2s")
    eventually(lambda: do("status").waiting_sessions)
    clock.shift(-YEAR)
    daemon.mind_clock()
    eventually(lambda: do("status").candidates)
    later = time.time() + 1
    eventually(lambda: later < memory.health()["ingest"].succeeded < later + DAY)
    clock.shift(DAY)
    daemon.mind_clock()
    eventually(lambda: damage.backups(memory.folder))


@pytest.mark.parametrize("schedule", ["0 3 * * *", "1d"])
def test_a_night_that_the_daemon_was_off_for_is_caught_up(start, memory, schedule):
    memory.store.set_note("nightly", time.time() - DAY - 60)
    start(nightly_schedule=schedule)
    eventually(lambda: damage.backups(memory.folder))


def test_a_log_from_a_clock_that_runs_ahead_still_goes_idle(start, do, tmp_path):
    (tmp_path / "a.jsonl").write_text(mistake("a", at=time.time() + YEAR))
    start(idle_seconds=0.3)
    eventually(lambda: do("status").candidates)


def test_backups_from_a_clock_that_ran_ahead_do_not_push_out_new_ones(clock, memory):
    for _ in range(copies.KEPT):
        cycle.nightly(memory)
    clock.shift(-YEAR)
    newest = copies.back_up(memory.store, "nightly")
    assert damage.backups(memory.folder)[0] == newest


def test_a_clock_that_ran_ahead_leaves_the_model_no_endless_pause_or_day(clock, memory):
    until = time.time() + 900
    assert model.holds(until, time.time())
    assert spend.reserve(memory.store, time.time(), 100, budget=100)
    clock.shift(-YEAR)
    assert not model.holds(until, time.time())
    assert not spend.reserve(memory.store, time.time(), 100, budget=100)
    clock.shift(DAY)
    assert spend.reserve(memory.store, time.time(), 100, budget=100)
