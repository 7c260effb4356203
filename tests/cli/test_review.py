"""`review` on a real terminal, and `approve` and `retire` with many ids."""

import pytest
from product import apply, claude_log, data, run
from terminal import converse

from sleeptime.daemon import startup
from sleeptime.daemon.settings import Settings
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.delta import Delta
from sleeptime.playbook.errors import UserError

KEYS = "[q] quit"


def put(*bullets):
    """Store bullets, each given as its text, its status and those that it contradicts."""
    made = [
        Bullet("", "shop", "pitfalls", text, Status(status), Author.IMPORT, text, conflicts=(*ids,))
        for text, status, *ids in bullets
    ]
    with startup.opened(Settings()) as runtime:
        apply(runtime, [Delta("add", None, bullet) for bullet in made], "import")


def playbook():
    return {bullet["content"]: bullet["status"] for bullet in data("list", "--all")}


@pytest.mark.slow
def test_each_key_does_its_job_and_the_most_valuable_comes_first(tmp_path, monkeypatch):
    put(*((text, "held") for text in ["Bad \x1b]0;x\x07.", "Vague.", "Later.", "Unseen."]))
    for name in "abc":
        log = claude_log(name, f"Ticket {name}", ("ls", "", 0), "Add a changeset to the branch.")
        (tmp_path / f"{name}.jsonl").write_text(log)
    run("learn", tmp_path)
    monkeypatch.setenv("VISUAL", "sed -i s/Vague/Clear/")
    code, screen = converse(["review"], *((KEYS, key) for key in "areasq"))
    assert playbook() == {
        "Add a changeset to the branch.": "active",
        "Bad \x1b]0;x\x07.": "retired",
        "Clear.": "active",
        "Later.": "held",
        "Unseen.": "held",
    }
    assert screen.count("2026-01-05  Add a changeset to the branch.") == 3
    assert "\x1b]" not in screen
    assert (code, "Approved 2, retired 1, and left 2." in screen) == (0, True)


@pytest.mark.slow
def test_keeping_one_side_of_a_conflict_retires_the_other_and_ends_its_other_conflicts():
    put(("Tabs.", "active", "st-00002", "st-00003"), ("Two.", "active"), ("Four.", "active"))
    assert "2 conflicts" in run("report").stdout
    _, screen = converse(["review"], (KEYS, "2"))
    assert playbook() == {"Tabs.": "retired", "Two.": "active", "Four.": "active"}
    assert "left 0" in screen
    assert converse(["review"]) == (0, "Nothing waits for review.\n")


@pytest.mark.slow
def test_keeping_both_sides_ends_a_conflict():
    put(("Tabs.", "active", "st-00002"), ("Short lines.", "active"))
    converse(["review"], (KEYS, "b"))
    assert (set(playbook().values()), data("review")) == ({"active"}, [])


@pytest.mark.slow
def test_a_doubtful_pair_is_no_conflict_and_can_be_merged():
    run("import", "-", "-p", "shop", input="- Run the tests first.\n- Run the unit tests first.")
    assert "1 doubtful pair" in run("compact").stdout
    assert data("report")["conflicts"] == 0
    _, screen = converse(["review"], (KEYS, "m"))
    assert "may say the same" in screen
    assert [bullet["content"] for bullet in data("list")] == ["Run the unit tests first."]


@pytest.mark.slow
def test_a_bullet_that_is_reworded_while_it_is_shown_is_not_approved_unread():
    put(("Harmless.", "held"))
    converse(["review"], (KEYS, lambda: run("edit", "1", "Other.") and "a"), (KEYS, "q"))
    assert playbook() == {"Other.": "held"}


@pytest.mark.slow
def test_without_a_terminal_it_names_the_commands_and_json_lists_the_queue():
    put(("Held.", "held"), ("Seen once.", "candidate"))
    done = run("review", check=False, input="a")
    assert (done.returncode, "sleeptime approve ID..." in done.stderr) == (1, True)
    assert [entry["bullets"][0]["content"] for entry in data("review")] == ["Held."]
    assert len(data("review", "--all")) == 2
    assert data("review", "--project", "blog") == []
    assert [bullet["status"] for bullet in data("approve", "1", "2")] == ["active", "active"]
    assert data("retire", "1")["status"] == "retired"


def test_many_ids_are_one_change_and_a_wrong_one_changes_nothing(do):
    do("import", text="- One.\n- Two.\n- Three.", project="shop")
    with pytest.raises(UserError, match="no bullet 9"):
        do("retire", id=["1", "9"])
    assert len(do("list")) == 3
    assert len(do("retire", id=["1", "st-00001", "3"])) == 2
    assert [bullet.content for bullet in do("list")] == ["Two."]
    do("undo")
    assert len(do("list")) == 3
