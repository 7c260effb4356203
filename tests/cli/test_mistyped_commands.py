"""Slips at the command line get a message, and change nothing."""

import subprocess
import sys

import pytest
from product import data, run


@pytest.mark.slow
def test_a_mistyped_folder_does_not_stand_for_the_repository_around_it(home):
    shop = home / "shop"
    (shop / ".git").mkdir(parents=True)
    assert f"It is in project {shop}" in run("add", "Use uv.", cwd=shop).stderr
    done = run("forget", "--project", "./vendro", "--yes", cwd=shop, check=False)
    assert f"There is no folder {shop / 'vendro'}" in done.stderr
    assert len(data("list")) == 1


@pytest.mark.slow
@pytest.mark.parametrize("what", [("--text", "poetry"), ("--bullet", "2")])
def test_a_project_meant_to_narrow_a_forget_is_not_erased(home, what):
    for text in ("Use uv.", "Avoid poetry."):
        run("add", text, "--project", "shop")
    done = run("forget", *what, "--project", "shop", "--yes", check=False)
    assert "Nothing was forgotten" in done.stderr
    assert len(data("list")) == 2


@pytest.mark.parametrize("command", [("forget", "--yes", "--text"), ("block", "set", "notes")])
def test_input_that_is_not_utf_8_is_refused(home, monkeypatch, command):
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8:strict")  # as in any locale but C
    done = run(*command, "-", input="caf\xe9 au lait", encoding="latin-1", check=False)
    assert "not UTF-8" in done.stderr


def test_a_bullet_for_one_project_is_never_made_global(home):
    done = run("add", "Use uv.", "--project", "shop", "--global", check=False)
    assert "not both" in done.stderr
    assert data("list") == []


def test_edit_opens_no_editor_without_a_terminal(home):
    assert "Give the new TEXT" in run("edit", "st-00001", check=False).stderr


def test_export_to_a_file_still_prints_json(home):
    file = str(home / "out.json")
    assert data("export", file) == {"file": file, "format": "json"}


def test_attach_says_when_a_path_is_not_there(home):
    assert "does not exist yet" in run("attach", home / "lgos").stderr


INTERRUPTED = """
import os, signal, threading, duckdb
from sleeptime.cli.command import sleeptime

@sleeptime.command()
def slow():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    connection = duckdb.connect(config={"threads": 1})
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    connection.execute("SELECT sum(hash(range)) FROM range(20000000000)")

sleeptime(["slow"])
"""


def test_ctrl_c_during_a_query_prints_no_traceback(home):
    done = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (1, "Aborted!")
