"""The tailer, against a toy format in which each record is one event."""

import gzip
import json
import os
import pickle
import shutil
import tempfile
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from sleeptime.adapters.adapter import Adapter, installed
from sleeptime.adapters.tailer import discover, reader, records
from sleeptime.adapters.tailer.reader import read, read_all
from sleeptime.adapters.tailer.stream import zstd
from sleeptime.playbook.reading import Position
from sleeptime.playbook.trace import Event, Kind, Session


def parse(record, log):
    if "session" in record:
        yield Session("s", **record["session"])
    if "say" in record:
        # The count shows whether each record reached the adapter once, in order.
        log.state["count"] = count = log.state.get("count", 0) + 1
        text = record["say"] + ""
        yield Event("s", text, Kind.USER, text, call=str(count), at=record.get("at"))


TOY = Adapter("toy", lambda record: "say" in record, parse)
PACKERS = pytest.mark.parametrize("pack", [gzip.compress, zstd.compress], ids=["gzip", "zstd"])


@pytest.fixture(autouse=True)
def adapters(monkeypatch):
    monkeypatch.setattr(reader, "installed", lambda: known)
    known = {"toy": TOY}
    return known


class Follower:
    """Reads one file as the daemon does: only when its stamp has changed."""

    def __init__(self, path):
        self.path, self.position = path, Position(str(path))

    def poll(self):
        events, more = [], discover.probe(str(self.path)) != self.position.stamp
        while more:
            reading = pickle.loads(pickle.dumps(read(self.position)))
            events += reading.events
            self.position, more = reading.position, reading.more
        return events

    def write(self, data, mode="wb"):
        with self.path.open(mode) as file:
            file.write(data)
        return [event.text for event in self.poll()]

    def append(self, data):
        return self.write(data, "ab")

    @property
    def problem(self):
        return self.position.problem


@pytest.fixture
def log(tmp_path):
    return Follower(tmp_path / "é t.jsonl")


def lines(*texts):
    return "".join(json.dumps({"say": text}, ensure_ascii=False) + "\n" for text in texts).encode()


A, B = b'{"say": "a"}', b'{"say": "b"}'
SHAPES = {
    "lines": A + b"\n" + B + b"\n",
    "no last newline": A + b"\n" + B,
    "bom and crlf": b"\xef\xbb\xbf" + A + b"\r\n" + B + b"\r\n",
    "cr alone": A + b"\r" + B + b"\r",
    "blank lines": b"\n \n" + A + b"\n\n\r\n" + B + b"\n\n",
    "two on a line": A + B + b"\n",
    "nul padding": A + b"\n\0\0\0" + B + b"\n\0\0\0",
    "nan": b'{"say": "a", "n": NaN}\n{"say": "b", "n": -Infinity}\n',
    "array on a line": b"[" + A + b", " + B + b"]",
    "array, a record a line": b"[" + A + b",\n" + B + b"]\n",
    "pretty array": json.dumps([{"say": "a"}, {"say": "b"}], indent=2).encode(),
    "pretty array with bom": b"\xef\xbb\xbf\r\n[\r\n" + A + b",\r\n" + B + b"\r\n]\r\n",
    "pretty objects": b'{\n "say": "a"\n}\n{\n "say": "b"\n}\n',
    "bookkeeping first": b'{"type": "summary"}\n' + A + b"\n" + B + b"\n",
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_file_as_people_save_it_reads_like_a_clean_one(log, shape, pack):
    assert log.write(pack(SHAPES[shape])) == ["a", "b"]
    assert (log.problem, log.position.format) == ("", "toy")
    assert log.position.stamp == reader.stamp(log.path.stat())
    assert read(log.position).events == ()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_file_written_byte_by_byte_ends_the_same(log, shape, monkeypatch):
    monkeypatch.setattr(reader, "_TICK", 0)
    events = set()
    for end in range(len(SHAPES[shape])):
        with log.path.open("ab") as file:
            file.write(SHAPES[shape][end : end + 1])
        events |= {(event.text, event.call) for event in log.poll()}
    assert (events, log.problem) == ({("a", "1"), ("b", "2")}, "")


def test_odd_characters_come_out_as_valid_text(log):
    data = lines("a\u2028b") + b'{"say": "\\ud83d \\ud83d\\ude00 \\\\ud83d"}\n{"say": "c\xff"}\n'
    assert log.write(data) == ["a\u2028b", "\ufffd \U0001f600 \\ud83d", "c\ufffd"]


def test_a_character_split_between_writes_waits_for_its_other_half(log):
    data = lines("a", "€")
    assert log.append(data[:-4]) == ["a"]
    assert log.problem == "line 2 is unfinished or is not JSON"
    assert (log.append(data[-4:]), log.problem) == (["€"], "")


def test_bad_lines_are_counted_across_readings_and_never_quoted(log):
    assert log.append(b'{"cut": [1,\n' + lines("a", "b", "c")) == ["a", "b", "c"]
    assert log.problem == "1 line is not JSON (line 1)"
    assert log.append(b"private\n" + b"[" * 100_000 + b"\n" + lines("d")) == ["d"]
    assert log.problem == "3 lines are not JSON (first: line 1)"
    assert "private" not in log.position.state


def test_the_record_after_a_torn_one_is_kept(log):
    assert log.write(lines("a") + b'{"say": "to' + lines("b")) == ["a", "b"]
    assert log.problem == "1 line is not JSON (line 2)"


def test_a_half_written_document_is_reported_until_it_is_whole(log):
    data = SHAPES["pretty array"]
    assert (log.append(data[:30]), log.problem) == ([], "the document is unfinished")
    assert (log.append(data[30:]), log.problem) == (["a", "b"], "")


def test_a_damaged_document_names_its_line(log):
    log.write(b'{\n "say": "a",\n oops\n}\n')
    assert log.problem == "the document is not valid JSON at line 3"


def test_utf16_is_named(log):
    log.write(lines("a").decode().encode("utf-16"))
    assert log.problem == "it is UTF-16; save it as UTF-8"


def test_a_growing_log_costs_only_its_new_records(log):
    log.append(lines(*map(str, range(20_000))))
    assert log.append(lines("new")) == ["new"]


@pytest.mark.parametrize("extra", [[], ["more"]], ids=["same size", "larger"])
def test_a_rewrite_in_place_is_read_again(log, extra):
    log.write(lines("a", "b", "c"))
    assert log.write(lines("a", "X", "c", *extra), "r+b") == ["a", "X", "c", *extra]


def test_a_same_size_rewrite_is_seen_anywhere_in_a_large_file(log):
    data = lines(*map(str, range(50_000)))
    log.write(data)
    assert "XXXX" in log.write(data.replace(b'"1234"', b'"XXXX"'), "r+b")


def test_a_format_recognised_late_is_parsed_from_the_first_record(log):
    log.append(b'{"type": "summary", "session": {"folder": "/app"}}\n')
    assert (log.problem, log.position.format) == ("", "")
    with log.path.open("ab") as file:
        file.write(lines("a"))
    reading = read(read(log.position).position)
    assert reading.sessions == (Session("s", folder="/app"),)
    assert len(reading.events) == 1


@PACKERS
def test_compressed_members_are_followed_as_they_arrive(log, pack):
    assert log.append(pack(lines("a"))) == ["a"]
    member = pack(lines("b"))
    assert (log.append(member[:12]), log.problem) == ([], "its compressed data ends early")
    assert (log.append(member[12:]), log.problem) == (["b"], "")


@PACKERS
def test_damaged_compressed_data_is_reported_and_what_precedes_it_kept(log, pack):
    assert log.write(pack(lines("a")) + pack(b"")[:4] + b"\xff" * 40) == ["a"]
    assert log.problem == "its compressed data is damaged"


@PACKERS
def test_a_large_compressed_file_is_not_decompressed_anew_for_every_stretch(log, pack, monkeypatch):
    monkeypatch.setattr(reader, "STRETCH", 100)
    log.path.write_bytes(pack(lines(*map(str, range(10_000)))))
    readings = list(read_all(log.path))
    assert [e.text for each in readings for e in each.events] == list(map(str, range(10_000)))
    assert len(readings) < 50
    assert [bool(each.position.stamp) for each in readings] == [not each.more for each in readings]


def test_a_line_of_64_mib_is_read(log):
    line = b'{"say": "b", "pad": "'.ljust(records.MAX_LINE - 2, b"x") + b'"}\n'
    assert (log.write(lines("a") + line), log.problem) == (["a", "b"], "")


@pytest.mark.parametrize("before", [[], ["a"]])
def test_a_longer_line_is_skipped_in_bounded_memory(log, monkeypatch, before):
    monkeypatch.setattr(records, "MAX_LINE", 1 << 20)
    log.path.write_bytes(lines(*before, "x" * 30_000_000, "b"))
    tracemalloc.start()
    texts = [event.text for event in log.poll()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert texts == [*before, "b"]
    assert log.problem == f"1 line is over 64 MiB (line {len(before) + 1})"
    assert peak < 8_000_000


def test_a_document_on_one_line_has_the_documents_limit(log, monkeypatch):
    monkeypatch.setattr(records, "MAX_LINE", 100)
    data = json.dumps([{"say": str(n), "pad": "x" * 100_000} for n in range(50)]).encode()
    assert log.write(data) == list(map(str, range(50)))
    assert max(len(each.events) for each in read_all(log.path)) == 1
    monkeypatch.setattr(records, "MAX_DOCUMENT", 1 << 20)
    assert log.write(data + b"\n") == []
    assert "one JSON document of over 1 MiB" in log.problem


def test_a_rotated_chat_with_no_ids_is_still_the_same_session(log, adapters):
    adapters["chat"] = installed()["chat"]
    data = b'{"role": "user", "content": "hi"}\n{"role": "assistant", "content": "hello"}\n'
    rotated = Follower(Path(f"{log.path}.2.gz"))
    log.path.write_bytes(data)
    rotated.path.write_bytes(gzip.compress(data))
    before, after = ([(e.session, e.key) for e in each.poll()] for each in (log, rotated))
    assert len(before) == 2
    assert before == after


def test_an_adapter_that_raises_costs_one_record(log):
    assert log.write(lines("a", 5, "b")) == ["a", "b"]
    assert log.problem == "1 record broke the toy adapter (line 2)"


def test_an_unknown_format_is_reported_and_read_once_an_adapter_arrives(log, adapters, monkeypatch):
    adapters.clear()
    assert (log.write(lines("a", "b")), log.problem) == (
        [],
        "no adapter knows its format (2 records)",
    )
    adapters["toy"] = TOY
    for module in (reader, discover):
        monkeypatch.setattr(module, "release", lambda: "next")
    assert (len(log.poll()), log.problem) == (2, "")


def test_an_upgrade_does_not_read_healthy_files_again(log, monkeypatch):
    log.write(lines("a"))
    for module in (reader, discover):
        monkeypatch.setattr(module, "release", lambda: "next")
    assert log.poll() == []
    assert log.position.stamp == discover.probe(str(log.path))


def test_a_log_that_stops_yielding_is_reported_until_it_yields(log):
    log.append(lines("a") + b'{"type": "new"}\n' * 300)
    assert "no messages or calls in its last 300 records" in log.problem
    log.append(lines("b"))
    assert log.problem == ""


def test_a_known_format_that_yields_nothing_is_reported_unless_it_has_just_begun(log, adapters):
    adapters["toy"] = Adapter("toy", bool, parse)
    log.append(b'{"type": "session_meta", "prompt": "%s"}\n{"type": "start"}\n' % (b"x" * 9000))
    assert log.problem == ""
    log.append(b'{"type": "new"}\n' * 10)
    assert "no messages or calls in its 11 records" in log.problem
    log.write(json.dumps({"renamed": ["hello"] * 100}, indent=1).encode())
    assert "no messages or calls in its 1 record" in log.problem


def test_a_database_is_read_in_stretches_with_nothing_lost_between(log, adapters, monkeypatch):
    def rows(path, state):
        while state.setdefault("row", 0) < 5:
            state["row"] += 1
            yield {"say": str(state["row"])}

    adapters["toy"] = Adapter("toy", TOY.sniff, parse, rows=rows)
    monkeypatch.setattr(reader, "ROWS", 2)
    log.path.write_bytes(b"SQLite format 3\0")
    stretches = [[event.text for event in each.events] for each in read_all(log.path)]
    assert stretches == [["1", "2"], ["3", "4"], ["5"]]


@pytest.mark.parametrize("name", ["agent-1.meta.json", "history.jsonl"])
def test_an_agents_side_file_makes_no_noise(tmp_path, name):
    side = Follower(tmp_path / name)
    assert (side.write(b'{"text": "hello"}\n'), side.problem) == ([], "")


def test_later_news_of_a_session_wins_and_no_news_changes_nothing(log):
    news = [{"folder": "/a", "outcome": 1.0}, {"agent": "toy", "outcome": 0.0}, {"folder": "/b"}]
    log.path.write_text("".join(json.dumps({"say": "a", "session": each}) for each in news))
    first = read(log.position)
    assert first.sessions == (Session("s", "toy", "/b", outcome=0.0),)
    with log.path.open("ab") as file:
        file.write(lines("b"))
    assert read(first.position).sessions == (Session("s"),)


def test_an_event_with_no_time_takes_the_last_ones_or_the_files(log):
    log.path.write_bytes(lines("a") + b'{"say": "b", "at": 500}\n')
    os.utime(log.path, (100, 100))
    assert [event.at for event in log.poll()] == [100, 500]
    with log.path.open("ab") as file:
        file.write(b'{"say": "c", "at": 1e300}\n')
    assert [event.at for event in log.poll()] == [500]


def test_a_fifo_is_reported_without_waiting(log):
    os.mkfifo(log.path)
    assert (log.poll(), log.problem) == ([], "it is not a regular file")


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read anything")
def test_an_unreadable_file_is_reported_and_resumed_when_it_is_readable(log):
    log.write(lines("a"))
    log.path.chmod(0o200)
    assert (log.append(lines("b")), log.problem) == ([], "it cannot be read: Permission denied")
    log.path.chmod(0o600)
    assert ([event.text for event in log.poll()], log.problem) == (["b"], "")


def test_a_file_that_vanishes_is_no_problem(log):
    log.write(lines("a"))
    log.path.unlink()
    assert (log.poll(), log.problem, log.position.stamp) == ([], "", "")


DEBRIS = [*(bytes([n]) for n in b'{}[]",:\\\n\0\xff\xc3 1'), b"\\ud800", b"NaN", b"\x1f\x8b", A]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(DEBRIS), max_size=25).map(b"".join) | st.binary())
def test_no_debris_between_records_costs_them(tmp_path_factory, debris):
    path = tmp_path_factory.getbasetemp() / "debris.jsonl"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "_TICK", 0)
        for data in (debris, b"\x1f\x8b" + debris, b"\x28\xb5\x2f\xfd" + debris):
            path.write_bytes(data)
            assert "raised" not in read(Position(str(path))).position.problem
        path.write_bytes(lines("first") + debris + b"\n" + lines("last"))
        events = read(Position(str(path))).events
    assert (events[0].text, events[-1].text) == ("first", "last")


class Logs(RuleBasedStateMachine):
    """A writer mistreats a log, and a store that drops known keys follows its folder."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.live = self.folder / "log.jsonl"
        self.live.touch()
        self.pending = b""
        self.serial = 0
        self.positions = {}
        self.delivered = {}  # by path, since that file last did anything but grow
        self.stored = set()
        self.expected = set()

    def fresh(self, count):
        self.serial += count
        return lines(*(f"é{n:04}" for n in range(self.serial - count, self.serial)))

    def disturbed(self):
        self.pending = b""
        self.delivered.clear()

    @rule(size=st.integers(1, 60))
    def append_a_piece(self, size):
        self.pending += self.fresh(4) if len(self.pending) < size else b""
        with self.live.open("ab") as file:
            file.write(self.pending[:size])
        self.pending = self.pending[size:]

    @rule(pack=st.sampled_from([None, gzip.compress, zstd.compress]))
    def rotate(self, pack):
        old = self.live.replace(self.folder / "log.jsonl.1")
        if pack:
            (self.folder / "log.jsonl.1.gz").write_bytes(pack(old.read_bytes()))
            old.unlink()
        self.live.touch()
        self.disturbed()

    @rule(keep=st.integers(0, 3), add=st.integers(0, 5), replace=st.booleans())
    def truncate_or_rewrite(self, keep, add, replace):
        kept = [each + b"\n" for each in self.live.read_bytes().split(b"\n")[:-1][:keep]]
        target = self.folder / "next" if replace else self.live
        target.write_bytes(b"".join(kept) + self.fresh(add))
        target.replace(self.live)
        self.disturbed()

    @rule()
    def crash_before_committing(self):
        read(self.positions.get(str(self.live), Position(str(self.live))))

    @rule()
    def restart(self):
        self.positions = pickle.loads(pickle.dumps(self.positions))

    @rule()
    def follow(self):
        for path, stamp in discover.logs(self.folder):
            data = Path(path).read_bytes()
            if path.endswith(".gz"):
                data = (gzip if data.startswith(b"\x1f") else zstd).decompress(data)
            truth = [json.loads(each)["say"] for each in data.split(b"\n") if each.endswith(b"}")]
            self.expected.update(truth)
            position = self.positions.get(path, Position(path))
            delivered = self.delivered.setdefault(path, set())
            while position.stamp != stamp:
                reading = read(position)
                for event in reading.events:
                    assert event.key not in delivered, "growth alone made it read a record twice"
                    assert truth[int(event.call) - 1] == event.key, "the adapter's state is off"
                    delivered.add(event.key)
                    self.stored.add(event.key)
                position = self.positions[path] = reading.position
                assert reading.more or position.stamp == stamp

    @invariant()
    def the_store_holds_each_record_that_was_whole_when_it_looked(self):
        assert self.stored == self.expected

    def teardown(self):
        try:
            self.follow()
            assert self.stored == self.expected
        finally:
            shutil.rmtree(self.folder)


@pytest.mark.slow
def test_every_record_is_stored_exactly_once_whatever_happens_to_the_file(monkeypatch):
    monkeypatch.setattr(reader, "STRETCH", 40)
    run_state_machine_as_test(Logs, settings=settings(max_examples=60, stateful_step_count=30))
