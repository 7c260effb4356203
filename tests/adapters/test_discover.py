import os
import sqlite3
from contextlib import closing

import pytest

from sleeptime.adapters.adapter import Adapter
from sleeptime.adapters.tailer import discover
from sleeptime.adapters.tailer.discover import is_log, logs, probe
from sleeptime.adapters.tailer.reader import read
from sleeptime.playbook.reading import Position


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names(root):
    return [os.path.relpath(path, root) for path, _ in logs(root)]


def problems(root):
    return [read(Position(path)).position.problem for path, _ in logs(root)]


@pytest.mark.parametrize("kind", ["jsonl", "JSON", "ndjson", "traj", "log", "db"])
def test_logs_and_their_rotations_count(kind):
    rotations = ["", ".1", ".2.gz", ".zst", "-20260101", ".reset.2026-01-01T10-00-00.000Z"]
    assert all(is_log(f"a.{kind}{rotation}") for rotation in rotations)


@pytest.mark.parametrize(
    "name", ["a.py", "json", "a.jsonl.lock", "a.db-wal", "a.tar.gz", "a.duckdb"]
)
def test_other_files_do_not(name):
    assert not is_log(name)


def test_a_folder_gives_its_logs_in_order_without_tools_folders(tmp_path):
    make(tmp_path, "b/2.jsonl", "b/1.jsonl", "a/.hidden/x.json", "z.log", "notes.txt")
    make(tmp_path, ".git/x.json", "node_modules/p/package.json", "env/pyvenv.cfg", "env/x.json")
    make(tmp_path, "s/tool-results/x.json", ".gemini/tmp/app/checkpoint-x.json")
    assert names(tmp_path) == ["z.log", "a/.hidden/x.json", "b/1.jsonl", "b/2.jsonl"]


def test_a_file_is_given_whatever_its_name_and_a_missing_one_is_not(tmp_path):
    make(tmp_path, "notes.txt")
    path = tmp_path / "notes.txt"
    assert list(logs(path)) == [(str(path), probe(str(path)))]
    assert list(logs(tmp_path / "missing")) == []


def test_links_are_followed_once_and_never_upwards(tmp_path):
    make(tmp_path, "root/a/1.jsonl", "elsewhere/2.jsonl", "beside.jsonl")
    for name, target in {"a/loop": "root", "up": ".", "out": "elsewhere"}.items():
        (tmp_path / "root" / name).symlink_to(tmp_path / target)
    assert names(tmp_path / "root") == ["a/1.jsonl", "out/2.jsonl"]


def test_what_cannot_be_read_is_given_so_that_it_is_reported(tmp_path):
    os.mkfifo(tmp_path / "a.jsonl")
    (tmp_path / "b.jsonl").symlink_to(tmp_path / "b.jsonl")
    make(tmp_path, os.fsdecode(b"c\xff.jsonl"))
    assert problems(tmp_path) == [
        "it is not a regular file",
        "it cannot be read: Too many levels of symbolic links",
        "its name is not UTF-8; rename it",
    ]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read anything")
def test_an_unreadable_folder_is_reported(tmp_path):
    (tmp_path / "locked").mkdir(0o000)
    assert problems(tmp_path) == ["it cannot be read: Permission denied"]
    (tmp_path / "locked").chmod(0o700)


def test_a_commit_to_the_write_ahead_log_changes_a_databases_stamp(tmp_path):
    path = tmp_path / "other.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("pragma journal_mode = wal; create table t(x)")
        before = probe(str(path))
        database.execute("insert into t values (1)")
        assert probe(str(path)) != before
        position = read(Position(str(path))).position
        assert position.problem == "it is an SQLite database with no OpenCode sessions"
        assert position.stamp == probe(str(path))


def test_only_agents_with_a_folder_are_found(tmp_path, monkeypatch):
    adapter = Adapter("toy", bool, lambda *_: (), lambda: [tmp_path, tmp_path / "missing"])
    monkeypatch.setattr(discover, "installed", lambda: {"toy": adapter})
    assert discover.found() == [("toy", tmp_path)]
