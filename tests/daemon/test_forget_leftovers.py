"""`forget` finds what was clipped, only mentioned, copied or imported again."""

import json
import shutil

import duckdb
import pytest
from product import claude_log, data, mistake, run

from sleeptime.client.places import state

NAME = "Zebulon Quillfeather of Ipswich"


def stored():
    """Every row of every table."""
    with duckdb.connect(state("live.duckdb"), read_only=True) as live:
        tables = [name for (name,) in live.execute("SHOW TABLES").fetchall()]
        return repr([live.execute(f"FROM {table}").fetchall() for table in tables]).lower()


def clipped(session, piece, end):
    """A log with a long result, of which clipping keeps only a piece of the name."""
    filler = "lorem ipsum " * 500
    if end == "head":
        output = filler[: 997 - len(piece)] + NAME + filler
    else:
        output = filler + NAME + filler[: 996 - len(piece)]
    return claude_log(session, "List the guests", ("cat guests.txt", output, 0))


@pytest.mark.slow
@pytest.mark.parametrize("size", [8, 25])
@pytest.mark.parametrize("end", ["head", "tail"])
def test_a_piece_that_clipping_left_goes_with_the_text(tmp_path, end, size):
    piece = NAME[:size] if end == "head" else NAME[-size:]
    (tmp_path / "a.jsonl").write_text(clipped("a", piece, end))
    run("learn", tmp_path)
    assert (piece.lower() in stored(), NAME.lower() in stored()) == (True, False)
    assert data("forget", "--text", NAME, "--yes")["removed"]["events"] == 1
    (tmp_path / "b.jsonl").write_text(clipped("b", piece, end))
    run("learn", tmp_path)
    assert piece.lower() not in stored()
    assert "list the guests" in stored()


@pytest.mark.slow
def test_a_topic_goes_from_tool_results_that_name_it(tmp_path):
    turns = ("cat notes.txt", "Friday: run the payroll, then lunch", 0), ("ls", "README.md", 0)
    (tmp_path / "a.jsonl").write_text(claude_log("a", "Tidy the folder", *turns))
    run("learn", tmp_path)
    run("forget", "--about", "payroll", "--yes")
    assert ("payroll" in stored(), "readme.md" in stored()) == (False, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("by", "left"),
    [(("--about", "payroll"), ["Indent with tabs."]), (("--project", "shop"), [])],
)
def test_forgotten_lines_do_not_return_through_a_letta_import(tmp_path, by, left):
    blocks = [{"label": "human", "value": "Ann runs the payroll.\nIndent with tabs."}]
    (file := tmp_path / "agent.af").write_text(json.dumps({"core_memory": blocks}))
    run("import", file, "--project", "shop")
    run("forget", *by, "--yes")
    run("block", "delete", "human", "--project", "shop", check=bool(left))
    imported = data("import", file, "--project", "shop")
    assert "payroll" not in stored()
    assert imported["skipped"] == [f"Lines that have been forgotten: {2 - len(left)}."]
    assert [block["value"] for block in data("block", "list", "--project", "shop")] == left


@pytest.mark.slow
@pytest.mark.parametrize("copy_is", ["there", "deleted"])
def test_a_source_takes_the_sessions_of_which_it_held_a_later_copy(tmp_path, copy_is):
    (first := tmp_path / "first").mkdir()
    (first / "a.jsonl").write_text(claude_log("a", "Feed the zebrafrog"))
    shutil.copytree(first, copy := tmp_path / "copy")
    (first / "b.jsonl").write_text(mistake("b"))
    run("learn", first)
    run("learn", copy)
    if copy_is == "deleted":
        shutil.rmtree(copy)
    assert data("forget", "--source", copy, "--yes")["removed"]["sessions"] == ["a"]
    assert data("status")["sessions"] == 1
    assert "zebrafrog" not in stored()


@pytest.mark.slow
def test_text_goes_however_it_was_wrapped(tmp_path):
    turns = ["Ship to 12 Walrus\n  Lane (rear)", ("cat label", "12 WALRUS\tLane\r\n(rear)", 0)]
    (tmp_path / "a.jsonl").write_text(claude_log("a", *turns, "A walrus is a seal"))
    run("learn", tmp_path, "-p", "shop")
    run("forget", "--text", "12 Walrus Lane (rear)", "--yes")
    left = run("search", "walrus", "-p", "shop").stdout
    assert ("seal" in left, "rear" in left) == (True, False)
