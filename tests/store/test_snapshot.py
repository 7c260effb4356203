"""A change to a few bullets replaces only their rows in the snapshot."""

import duckdb
import pytest
from msgspec.structs import replace
from product import apply

from sleeptime.daemon.publish.publishing import publish
from sleeptime.playbook.bullet import Author, Status
from sleeptime.playbook.delta import Delta
from sleeptime.playbook.evidence import Evidence, Reflection, Verdict, Vote
from sleeptime.store import embeddings, evidence, sessions, snapshot

TABLES = ("bullets", "candidates", "meanings", "places")


def rows(path):
    with snapshot.opened(path) as published:
        return [
            published.connection.sql(f"FROM playbook.{t} ORDER BY 1").fetchall() for t in TABLES
        ]


def assert_current(runtime):
    publish(runtime)
    snapshot.publish(runtime.store, whole := runtime.folder / "whole.duckdb")
    assert rows(runtime.snapshot) == rows(whole)


def test_each_kind_of_change_gives_what_a_whole_new_snapshot_would(runtime, do):
    store = runtime.store
    heir, alias, other = (do("add", text=f"Rule {n}.", project="shop") for n in range(3))
    sessions.put_sessions(store, [sessions.StoredSession("s", project="shop", origin="s")])
    merged = replace(alias, status=Status.RETIRED, merged_into=heir.id, folded=("folded",))
    vote = Vote(alias.id, "s", Verdict.HELPFUL, Author.BUILTIN)
    row = Evidence("folded", "s", (1,), Author.BUILTIN, "failure")
    for change in (
        lambda: embeddings.keep(store, [(b.id, b.content, b"vector") for b in (heir, other)]),
        lambda: evidence.add_reflection(store, Reflection(votes=(vote,))),
        lambda: apply(runtime, [Delta("merge", alias, merged)], "compact"),
        lambda: evidence.add_reflection(store, Reflection((row,))),
        lambda: evidence.withdraw(store, ["s"]),
        lambda: do("undo"),
        lambda: apply(runtime, [Delta("x", other, replace(other, status=Status.CANDIDATE))], "x"),
        lambda: do("edit", id=heir.id, text="Reworded.", project="blog"),
        lambda: do("retire", id=heir.id),
    ):
        before = rows(runtime.snapshot)
        change()
        assert store.changed_bullets is not None
        assert_current(runtime)
        assert rows(runtime.snapshot) != before


def test_a_preview_does_not_make_the_next_change_write_everything(runtime, do):
    do("forget", bullet=[do("add", text="Use tabs.").id], preview=True)
    assert runtime.store.changed_bullets == set()


def test_forget_leaves_no_replaced_row_in_the_file(runtime, do):
    do("edit", id=do("add", text="zebrafrog").id, text="Use tabs.")
    do("forget", text="zebrafrog")
    assert b"zebrafrog" not in runtime.snapshot.read_bytes()


def spoil_blocks(path):
    path.write_bytes(path.read_bytes()[:12288].ljust(path.stat().st_size, b"x"))


def drop_column(path):
    with duckdb.connect(path) as old:
        old.execute("ALTER TABLE bullets DROP COLUMN folder")


@pytest.mark.parametrize("spoil", [spoil_blocks, drop_column, lambda path: path.write_text("?")])
def test_a_damaged_or_older_snapshot_is_written_anew(runtime, do, spoil):
    do("add", text="Use tabs.")
    runtime.snapshot.chmod(0o600)
    spoil(runtime.snapshot)
    do("add", text="Use yarn.")
    assert_current(runtime)
    assert not any(job.problem for job in do("status").jobs.values())
