"""What release 0.1.0 stored opens whole, and goes on working."""

import json
import shutil
import time
from contextlib import contextmanager

import duckdb
import msgspec
import pytest
from product import claude_log, mistake

from sleeptime.daemon import api, startup
from sleeptime.daemon.settings import Settings
from sleeptime.playbook.errors import UserError
from sleeptime.playbook.pair import Pair, Relation
from sleeptime.playbook.redact import redact
from sleeptime.store import (
    compared,
    conversations,
    embeddings,
    evidence,
    grades,
    managed_files,
    model_queue,
    pairs,
    snapshot,
    spend,
)
from sleeptime.store.sessions import identity
from sleeptime.store.tables import TABLES

SHOP = "/srv/shop"
EVERY = ["candidate", "held", "active", "retired"]
FORGOTTEN = ["quokka", "numbat", "wombat", "zebrafrog", "dugong", "large file whole"]


@contextmanager
def upgraded():
    with startup.opened(Settings(meaning=False, refine="manual")) as runtime:
        yield runtime.store, lambda name, /, **arguments: api.perform(runtime, name, arguments)


def contents(store):
    return {table: sorted(map(repr, store.rows(f"FROM {table}"))) for table in store.tables()}


def rows_in(path):
    """Each table's rows, as mappings."""
    with duckdb.connect(path, read_only=True) as old:
        found = {}
        for (table,) in old.execute("SHOW TABLES").fetchall():
            names = [column[0] for column in old.execute(f"FROM {table}").description]
            found[table] = [dict(zip(names, row, strict=True)) for row in old.fetchall()]
    return found


def assert_holds(new, old):
    """All of an old value is in a new one, which may have more fields and fewer secrets."""
    if isinstance(old, dict):
        for name in old:
            assert_holds(new[name], old[name])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old or (isinstance(old, str) and new == redact(old))


def bullet(do, words):
    return next(each for each in do("list", statuses=EVERY) if words in each.content)


def test_every_question_gets_the_answer_that_it_got_then(format_1):
    with upgraded() as (_, do):
        for name, arguments, answer in json.loads((format_1 / "answers.json").read_text()):
            whose = {"history": "all"} if name == "conversation_search" else {}
            assert_holds(json.loads(msgspec.json.encode(do(name, **arguments, **whose))), answer)


def test_an_old_proposal_leaves_the_snapshot_at_once_and_is_then_held(format_1):
    with snapshot.opened(published := format_1 / "state/playbook.duckdb") as old:
        assert "Restart the queue" in str(old.connection.sql("FROM playbook.candidates").fetchall())
        assert "Restart the queue" not in str(old.bullets(SHOP))
    with upgraded() as (_, do):
        assert "Restart the queue" not in str(rows_in(published))
        do("learn", paths=[str(format_1 / "logs")])
        assert bullet(do, "Restart the queue").status == "held"


def test_every_row_is_kept(format_1):
    old = rows_in(live := format_1 / "state/live.duckdb")
    assert all(old.values())
    with upgraded():
        pass
    new = rows_in(live)
    old["blocks"] += old.pop("artifacts")
    del old["notes"]
    for row in (row for row in old["evidence"] if row["author"] == "agent"):
        del row["held"]  # proposals now wait for approval
    for row in old["journal"]:
        del row["before"], row["after"]  # `history` is among the questions
    for row in old["documents"]:
        del row["stamp"]  # files are read again, for today's redaction
    for row in old["passages"]:
        del row["vector"]  # it goes if redaction changes the text
    for row in old["evidence"]:
        del row["facts"]  # a model's are now its `detail`
        if row["author"] == "builtin":
            del row["kind"]
    for row in old["sessions"]:
        del row["reflected"]  # they are reflected on again, which also counts their failures
    del old["failures"], old["uncurated"]
    for table, rows in old.items():
        for side in (rows, new[table]):
            side.sort(key=lambda row: str(row.get("id")))
        assert_holds(new[table], rows)


def test_every_note_has_found_its_table(format_1):
    notes = {
        r["name"]: json.loads(r["value"]) for r in rows_in(format_1 / "state/live.duckdb")["notes"]
    }
    with upgraded() as (store, do):
        state = store.state()
        found = {
            "spend": spend.days(store)[-1],
            "past spend": spend.days(store)[:-1],
            "pauses": spend.pauses(store),
            "naming": model_queue.model_consent(store),
            "setbacks": {identity("late"): model_queue.retries(store, ["late"])["late"]},
            "managed files": managed_files.files(store),
            "recapped": conversations.recaps(store),
            "refined": sorted(compared.compacted(store)),
            "health": do("status").jobs,
            "sources chosen": state.sources_chosen,
            "visited": state.visited,
            "nightly": state.nightly,
            "erasing": state.erasing,
            "unpublished": state.unpublished,
        } | {
            f"last {counter}": store.take(counter).start - 1
            for counter in ("bullets", "blocks", "artifacts", "changes")
        }
    notes["refined"].sort()
    del notes["schema"], notes["health"]["managed files"]  # that job has run since
    assert_holds(json.loads(msgspec.json.encode(found)), notes)


def test_old_changes_can_be_undone(format_1):
    with upgraded() as (_, do):
        for action in ("supersede", "delete", "merge"):
            (change,) = (c for c in do("history", limit=99) if c.deltas[0].action == action)
            do("undo", change=change.number)
        assert bullet(do, "use tabs").status == "active"
        assert "old.md" in do("files", project=SHOP)


@pytest.mark.slow
def test_forgetting_takes_back_an_old_retirement(format_1):
    with upgraded() as (_, do):
        do("forget", bullet=[bullet(do, "four spaces").id])
        assert bullet(do, "use tabs").status == "active"


@pytest.mark.slow
def test_a_copy_that_was_read_before_the_upgrade_can_be_forgotten(format_1):
    with upgraded() as (store, do):
        shutil.copy(format_1 / "logs/once.jsonl", copy := format_1 / "copy.jsonl")
        do("learn", paths=[str(copy)])
        store.rows("DELETE FROM session_copies")  # as that release would have left it
        assert do("forget", source=str(copy)).removed.sessions == ["once"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "backup", [None, "state/backups/*-manual.duckdb", "saved-elsewhere.duckdb"]
)
def test_what_was_forgotten_stays_so_also_in_a_restored_backup(format_1, backup):
    with upgraded() as (store, do):
        last, days = do("add", text="Made after the upgrade."), spend.days(store)
        if backup:
            do("restore", path=str(next(format_1.glob(backup))))
        do("learn", paths=[str(format_1 / "logs")])
        said = repr(contents(store))
        assert [word for word in FORGOTTEN if word in said.lower()] == []
        assert len(do("tombstones")) == 6
        assert bullet(do, "podman").pinned
        assert spend.days(store) == days
        assert do("add", text="Ids are never reused.").id > last.id
        with pytest.raises(UserError, match="forgotten"):
            do("add", text="Ask the zebrafrog.")


@pytest.mark.slow
def test_every_table_is_written_to_even_with_a_column_added(format_1, add_migration, tmp_path):
    alter = "ALTER TABLE {} ADD COLUMN added INTEGER DEFAULT 7;"
    add_migration("999-added.sql", "".join(map(alter.format, TABLES)))
    (logs := tmp_path / "logs").mkdir()
    (logs / "new.jsonl").write_text(mistake("new", at=time.time() - 9000))
    (logs / "rule.jsonl").write_text(claude_log("rule", "Never push to main."))
    shutil.copy(format_1 / "logs/a.jsonl", logs)
    (guide := tmp_path / "howto.md").write_text("Deploy on Mondays.")
    with upgraded() as (store, do):
        before = contents(store)
        do("learn", paths=[str(logs)])
        added = do("add", text="Check the stock first.", project=SHOP)
        do("feedback", id=added.id, verdict="helpful")
        do("memory_append", label="notes", text="Stock is low.", project=SHOP)
        do("artifact_create", name="new.md", text="A plan.", project=SHOP)
        do("attach_files", paths=[str(guide)], project=SHOP)
        do("open", name="howto.md", project=SHOP)
        do("manage", path=str(tmp_path / "AGENTS.md"), project=SHOP)
        do("visit")
        do("guard", id=added.id, commands=["ship"])
        do("forget", session=["rule"])
        (tmp_path / "clone/.git").mkdir(parents=True)
        (tmp_path / "clone/.git/description").touch()
        do("add", text="Wrap lines at 72.", project=str(tmp_path / "clone"))
        do("merge_projects", name=str(tmp_path / "clone"), into="notes")
        # What only a model or the daemon's timers would lead to.
        embeddings.keep(store, [(added.id, added.content, bytes(384))])
        compared.mark(store, [added.id])
        compared.set_compacted(store, [1])
        pairs.put(store, [Pair(added.id, added.id, Relation.SAME)], {added.id: added})
        conversations.set_keeper_positions(store, {"new": 1})
        evidence.reconsider(store, [added.lesson])
        grades.keep(store, {3: True})
        model_queue.rename(store, model_queue.ModelConsent(1, 2.0))
        model_queue.put_retries(store, {"new": model_queue.RetryState(1)})
        spend.set_pauses(store, {"another": spend.Pause(1)})
        spend.reserve(store, time.time(), 10, 300_000)
        after = contents(store)
    assert [table for table in after if after[table] == before[table]] == ["notes"]
    assert [table for table, rows in after.items() if not rows] == []
    assert all(row.endswith(", 7)") for rows in after.values() for row in rows)


@pytest.mark.slow
def test_the_built_in_bullets_are_derived_anew_in_one_change_that_can_be_undone(format_1, tmp_path):
    def playbook():
        return {each.id: (each.content, each.status) for each in do("list", statuses=EVERY)}

    with upgraded() as (_, do):
        before, last = playbook(), do("history")[0].number
        touched = [bullet(do, words).id for words in ("fdfind", "no `pip`", "podman", "gradlew")]
        same = bullet(do, "python3")
        do("learn", paths=[str(format_1 / "logs")])
        after = playbook()
        assert after != before
        assert [after[id] for id in (*touched, same.id)] == [
            before[id] for id in (*touched, same.id)
        ]
        for words in ("fdfind", "pip3", "podman", "gradlew", "python3"):
            assert sum(words in content for content, _ in after.values()) == 1
        (change,) = (each for each in do("history") if each.number > last)
        do("undo", change=change.number)
        assert playbook() == before
        (tmp_path / "more.jsonl").write_text(claude_log("more", ("make docs", "Built.", 0)))
        do("learn", paths=[str(tmp_path / "more.jsonl")])
        assert playbook() == before


def test_a_cure_whose_events_have_expired_outlasts_the_upgrade(format_1):
    with duckdb.connect(format_1 / "state/live.duckdb") as old:
        old.execute("DELETE FROM events")
    with upgraded() as (_, do):
        do("learn", paths=[str(format_1 / "logs")])
        assert bullet(do, "Use `python3`, not `python`").status == "active"
        assert bullet(do, "Run the tests with").status == "retired"
