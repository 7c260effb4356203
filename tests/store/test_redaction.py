"""An upgrade applies today's redaction to what is already stored."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from sleeptime.daemon import api, startup
from sleeptime.daemon.publish.managed_files import BEGIN, END
from sleeptime.daemon.settings import Settings
from sleeptime.store import damage, database, embeddings, redaction, versions

MAIL = "fernhill-books"
"""Part of an address that release 0.1.0 stored."""


@pytest.fixture(autouse=True)
def uncompressed(monkeypatch):
    """Compression would hide a word from a search of the bytes."""
    monkeypatch.setitem(database.CONFIG, "force_compression", "uncompressed")


@pytest.fixture
def new_rule(monkeypatch):
    """Makes this process a later release, which redacts a word."""

    def add(word):
        monkeypatch.setattr(versions, "REDACTION", versions.REDACTION + 1)
        monkeypatch.setattr(redaction, "redact", lambda text: text.replace(word, "[REDACTED]"))

    return add


def holders(word, folder):
    found = subprocess.run(["grep", "-rla", word, folder], capture_output=True, text=True)
    return {Path(line).name.split("-")[-1] for line in found.stdout.splitlines()}


def do(name, **arguments):
    with startup.opened(Settings()) as runtime:
        return api.perform(runtime, name, arguments)


@pytest.mark.slow
def test_no_byte_of_what_release_0_1_0_stored_keeps_it(format_1, new_rule):
    state = format_1 / "state"
    assert holders(MAIL, state) >= {
        "live.duckdb",
        "manual.duckdb",
        "playbook.duckdb",
        "global.json",
    }
    new_rule(MAIL)
    assert any("[REDACTED]" in bullet.content for bullet in do("list"))
    assert holders(MAIL, state) == set()
    backups = damage.list_backups(state)
    assert len(backups) == 2
    for path in backups:  # that release can still restore them
        with closing(database.Store(path, migrate=False)) as backup:
            assert backup.version("schema") == 1
    do("restore", path=str(format_1 / "saved-elsewhere.duckdb"))
    assert holders(MAIL, state) == set()


def test_a_later_rule_reaches_managed_files_and_vectors_and_leaves_history_usable(
    tmp_path, new_rule
):
    (file := tmp_path / "AGENTS.md").write_text(f"{BEGIN}\n{END}\n")
    do("manage", path=str(file), project="shop")
    bullet = do("add", text="The door code is 4x7q.", project="shop")
    do("set_block", label="door", value="4x7q", limit=5, project="shop")
    do("set_block", label="door", value="4x7q!", project="shop")
    with startup.opened(Settings()) as runtime:
        embeddings.keep(runtime.store, [(bullet.id, bullet.content, bytes(384))])
    assert "4x7q" in file.read_text()
    new_rule("4x7q")
    do("undo")
    assert "The door code is [REDACTED]." in file.read_text()
    assert [block.value for block in do("blocks")] == ["[REDACTED]"]
    with startup.opened(Settings()) as runtime:
        assert runtime.store.rows("FROM meanings") == []
    assert holders("4x7q", runtime.folder) == set()


def test_it_happens_once_and_never_in_a_new_store(monkeypatch, new_rule):
    calls, real = [], redaction.redact_rows
    monkeypatch.setattr(redaction, "redact_rows", lambda store: (calls.append(store), real(store)))
    do("add", text="Use tabs.")
    assert calls == []
    new_rule("tabs")
    do("list")
    do("list")
    assert len(calls) == 1


@pytest.mark.parametrize("step", ["redaction._redact_item", "backups.rebuild"])
def test_one_that_fails_says_so_and_is_finished_later(format_1, new_rule, monkeypatch, step):
    new_rule(MAIL)
    with monkeypatch.context() as failing:
        failing.setattr(f"sleeptime.store.{step}", lambda *_: 1 / 0)
        problem = do("status").jobs["redact"].problem
    assert "ZeroDivisionError" in problem
    assert do("status").jobs["redact"].problem == ""
    assert holders(MAIL, format_1 / "state") == set()


def test_it_deletes_nothing_that_it_cannot_read(format_1):
    kept = [format_1 / "state/backups/broken.duckdb", format_1 / "state/spool/run.refused"]
    for path in kept:
        path.parent.mkdir(exist_ok=True)
        path.write_text("not readable")
    assert do("status").jobs["redact"].succeeded
    assert all(path.exists() for path in kept)
