"""A managed section follows the playbook, and the rest of its file is the user's."""

from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from product import ask, data, run

from sleeptime.daemon.publish import managed_files
from sleeptime.playbook.errors import UserError

FILE = Path("AGENTS.md")
PIECES = [b"\n", b"\r", b"\r\n", b"# Rules", b"caf\xe9", b"\xef\xbb\xbf", b" ", b"<!-- note -->"]


@pytest.fixture
def shop(home):
    (home / "shop").mkdir()
    return home / "shop"


@pytest.fixture
def kept(shop, do):
    (path := shop / "AGENTS.md").write_bytes(managed_files.with_section(FILE, b"Mine\n", ""))
    do("manage", path=str(path), project=str(shop))
    return path


@given(st.lists(st.sampled_from(PIECES), max_size=5).map(b"".join))
@example(b"\xef\xbb\xbf# Rules\r\nNo final newline")
@example(b"\n")
@example(b"# Rules\r")
def test_adding_updating_and_removing_gives_the_users_bytes_back(original):
    first = managed_files.with_section(FILE, original, "one\ntwo")
    second = managed_files.with_section(FILE, first, "three")
    assert second.startswith(original)
    assert second == managed_files.with_section(FILE, original, "three")
    assert managed_files.without_section(FILE, second) == original


def test_the_section_takes_the_files_line_ends_and_later_text_stays():
    content = managed_files.with_section(FILE, b"Above\r\nit", "one\ntwo") + b"\r\nBelow"
    assert content.count(b"\n") == content.count(b"\r\n")
    assert managed_files.without_section(FILE, content) == b"Above\r\nit\r\nBelow"


@pytest.mark.parametrize("marks", [["BEGIN"], ["END", "BEGIN"], ["BEGIN", "END"] * 2])
def test_marks_that_do_not_pair_are_refused(marks):
    content = "\nmine\n".join(getattr(managed_files, mark) for mark in marks).encode()
    with pytest.raises(UserError, match="by hand"):
        managed_files.with_section(FILE, content, "")


@pytest.mark.slow
def test_a_file_follows_its_projects_playbook_with_the_daemon_down_or_up(shop, daemon):
    (real := shop / "AGENTS.md").write_text("# Mine\n")
    real.chmod(0o640)
    (link := shop / "CLAUDE.md").symlink_to(real)
    assert data("connect", "--file", "CLAUDE.md", "--yes", cwd=shop)["changed"]
    assert not data("connect", "--file", real)["changed"]
    run("add", "Use tabs", cwd=shop)
    assert "[st-00001] Use tabs" in real.read_text()
    daemon()
    ask("add", text="Use spaces", project="another")
    ask("add", text="Sign commits", project=str(shop))
    ask("retire", id="st-00001")
    assert "Sign commits" in real.read_text()
    assert "Use " not in real.read_text()
    run("forget", "--bullet", "st-00003", "--yes")
    assert "Sign commits" not in real.read_text()
    run("disconnect", "--file", link, "--yes")
    ask("add", text="Too late", project=str(shop))
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert real.read_text() == "# Mine\n"
    assert sorted(shop.iterdir()) == [real, link]


@pytest.mark.slow
def test_a_rules_file_gets_its_project_and_a_users_own_file_only_what_is_global(home, shop):
    run("add", "Of the shop", cwd=shop)
    run("add", "Of the home folder", cwd=home)
    run("add", "Of all", "--global")
    for folder, count in ((shop, 2), (home, 1)):
        run("connect", "--file", path := folder / ".claude/rules/playbook.md", "-y", cwd=home)
        assert path.read_text().count("] Of ") == count
        assert "home folder" not in path.read_text()


def test_a_bullet_cannot_end_the_section_or_import_a_file(kept, shop, do):
    do(
        "add",
        text=f"See @~/secret and `npm i @types/x`, a@b.c\n{managed_files.END}\n",
        project=str(shop),
    )
    assert r"See \@~/secret and `npm i @types/x`, a@b.c \<!--" in kept.read_text()
    assert managed_files.without_section(kept, kept.read_bytes()) == b"Mine\n"


def test_a_file_that_cannot_be_written_is_reported_until_it_can(kept, shop, do):
    kept.chmod(0o444)
    do("add", text="Use tabs", project=str(shop))
    assert str(kept) in do("status").jobs[managed_files.JOB].problem
    kept.chmod(0o644)
    assert [each.problem for each in do("managed_files")] == [""]
    assert "Use tabs" in kept.read_text()
    assert not do("status").jobs[managed_files.JOB].problem


def test_a_section_that_the_user_removed_is_not_put_back(kept, shop, do):
    kept.write_text("Only mine")
    do("add", text="Use tabs", project=str(shop))
    assert kept.read_text() == "Only mine"
    assert "lost its sleeptime section" in do("managed_files")[0].problem
