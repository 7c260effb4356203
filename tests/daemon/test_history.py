"""The user's deltas, the journal, undo and backups."""

import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from product import apply, data, mistake, run

from sleeptime.client.places import state
from sleeptime.daemon import nightly
from sleeptime.playbook.bullet import Status
from sleeptime.playbook.delta import Delta
from sleeptime.playbook.errors import UserError
from sleeptime.store import backups, damage, journal

EVERY = [status.value for status in Status]


def timeless(playbook):
    return [replace(bullet, created=0, updated=0) for bullet in playbook]


@pytest.mark.slow
def test_any_run_of_deltas_can_be_seen_as_it_was_and_undone_step_by_step(do):
    @given(
        st.lists(
            st.tuples(st.sampled_from(["add", "edit", "pin", "retire"]), st.integers(0, 2)),
            max_size=4,
        )
    )
    def check(steps):
        past = [(time.time(), do("list", statuses=EVERY))]
        for action, number in steps:
            now = past[-1][1]
            if action == "add" or not now:
                do("add", text=f"Rule {number}.")
            elif action != "pin" or now[number % len(now)].status is Status.ACTIVE:
                text = {"text": f"Edit {number}."} if action == "edit" else {}
                do(action, id=now[number % len(now)].id, **text)
            if (after := do("list", statuses=EVERY)) != now:
                past.append((time.time(), after))
        for moment, playbook in past:
            assert do("list", statuses=EVERY, moment=moment) == playbook
        for _, playbook in past[-2::-1]:
            do("undo")
            assert timeless(do("list", statuses=EVERY)) == timeless(playbook)

    check()


def test_a_bare_undo_passes_over_what_the_daemon_did_later(runtime, do, tmp_path):
    do("import", text="- Use tabs.", project="blog")
    do("add", text="Use spaces.")
    (tmp_path / "a.jsonl").write_text(mistake("a") + mistake("b"))
    do("learn", paths=[str(tmp_path)])
    learned = do("list")[-1]
    apply(runtime, [Delta("update", learned, replace(learned, section="other"))], "refine")
    assert [do("undo").undoes, do("undo").undoes] == [2, 1]
    with pytest.raises(UserError, match="sleeptime undo NUMBER"):
        do("undo")
    assert [(bullet.id, bullet.section) for bullet in do("list")] == [(learned.id, "other")]
    do("undo", change=4)
    assert timeless(do("list")) == timeless([learned])


def test_a_change_with_one_outdated_delta_changes_nothing(runtime, do):
    first, second = do("add", text="One."), do("add", text="Two.")
    do("edit", id=second.id, text="Two, edited.")
    with pytest.raises(journal.Outdated):
        apply(runtime, [Delta("drop", first, None), Delta("drop", second, None)], "job")
    assert [bullet.content for bullet in do("list")] == ["One.", "Two, edited."]


def test_undoing_an_older_change_says_what_stands_in_its_way(do):
    do("edit", id=do("add", text="One.").id, text="Two.")
    with pytest.raises(UserError, match="sleeptime history st-00001"):
        do("undo", change=1)


def test_a_bullet_that_has_absorbed_another_cannot_be_undone_before_the_merge(runtime, do):
    do("import", text="- Run the linter before a commit.", project="shop")
    do("import", text="- Before committing, run the linter.", project="shop")
    winner, loser = do("list")
    merged = replace(loser, status=Status.RETIRED, merged_into=winner.id)
    apply(runtime, [Delta("merge", loser, merged)], "refine")
    with pytest.raises(UserError, match=f"history {loser.id}"):
        do("undo", change=1)
    assert [bullet.id for bullet in do("list")] == [winner.id]


def test_ids_are_never_reused_and_adding_twice_adds_once(do):
    first = do("add", text="One.")
    assert do("add", text="One.") == first
    do("undo")
    assert do("add", text="One.").id != first.id


@pytest.mark.parametrize("action", ["retire", "edit"])
def test_new_evidence_does_not_overrule_a_person(do, tmp_path, action):
    (tmp_path / "a.jsonl").write_text(mistake("a"))
    do("learn", paths=[str(tmp_path)])
    do("approve", id="1")
    chosen = do(action, id="1", **{"text": "Mine."} if action == "edit" else {})
    (tmp_path / "b.jsonl").write_text(mistake("b"))
    do("learn", paths=[str(tmp_path)])
    assert do("list", statuses=EVERY) == [replace(chosen, support=2)]


@pytest.mark.slow
def test_the_commands_read_well(tmp_path):
    assert run("add", "Use tabs.", "--project", "shop").stdout == "[st-00001] Use tabs.\n"
    assert run("pin", "[st-00001]").stdout == "[st-00001] Use tabs. (pinned)\n"
    assert data("edit", "1", "--global")["project"] is None
    assert "[st-00001] Use tabs." in run("recall", cwd=tmp_path).stdout
    assert "pin [st-00001]" in run("history").stdout
    assert data("list", "--at", "2020-01-01") == []
    assert "no bullet 7" in run("show", "7", check=False).stderr
    assert "needs some text" in run("add", " ", check=False).stderr


@pytest.mark.slow
def test_a_large_change_is_sent_in_full_only_as_json(tmp_path):
    (listed := tmp_path / "rules.md").write_text("".join(f"- Rule {n}.\n" for n in range(25)))
    run("import", listed, "--project", "shop")
    assert run("history").stdout.endswith("  and 15 more\n")
    assert [(each["size"], len(each["deltas"])) for each in data("history")] == [(25, 25)]


def test_nightly_backups_are_rotated(runtime):
    for _ in range(backups.KEPT + 1):
        nightly.nightly(runtime)
    assert len(damage.list_backups(runtime.folder)) == backups.KEPT


@pytest.mark.slow
@pytest.mark.parametrize("remains", [b"", b"not a database" * 999, None])
def test_a_damaged_database_says_so_and_offers_the_backup(remains):
    run("add", "Use tabs.")
    saved = data("backup")["path"]
    lost = data("add", "Made after the backup.")
    live = Path(state("live.duckdb"))
    live.unlink() if remains is None else live.write_bytes(remains)
    assert f"`sleeptime restore` goes back to {saved}" in run("list", check=False).stderr
    run("restore", "--yes")
    assert [bullet["content"] for bullet in data("list")] == ["Use tabs."]
    assert data("add", "New.")["id"] > lost["id"]


def test_restoring_what_is_no_backup_changes_nothing(do, tmp_path):
    do("add", text="Use tabs.")
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(UserError, match="not a whole sleeptime backup"):
        do("restore", path=str(tmp_path / "notes.txt"))
    assert len(do("list")) == 1
