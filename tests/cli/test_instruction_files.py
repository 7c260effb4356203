"""Agents are not given what their repository's CLAUDE.md or AGENTS.md already says."""

import pytest
from hosts import repository
from product import hook, mistake, run

from sleeptime.daemon import projects
from sleeptime.daemon.publish.instruction_files import instructions

SAID = "Migrate with `python3 manage.py migrate`.\n"


@pytest.fixture
def inside(home, tmp_path):
    """A folder in a repository that has learned to use `python3`."""
    folder = repository(home / "work/shop")
    for name in "ab":
        (tmp_path / f"{name}.jsonl").write_text(mistake(name, cwd=folder))
    run("learn", tmp_path)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("running", [False, True])
def test_a_stated_lesson_is_given_only_after_its_failure(inside, daemon, running):
    def given():
        return [
            "python3" in text
            for text in (
                hook("SessionStart", cwd=str(inside)),
                hook("UserPromptSubmit", cwd=str(inside), prompt="python"),
                run("recall", "--project", inside).stdout,
            )
        ]

    if running:
        daemon()
    (inside.parents[1] / "CLAUDE.md").write_text(SAID)  # above the top
    assert given() == [True] * 3
    (inside.parent / "CLAUDE.md").write_text(SAID)
    assert given() == [False] * 3
    error = "bash: python: command not found"
    assert "python3" in hook("PostToolUseFailure", cwd=str(inside), error=error)


@pytest.mark.slow
def test_a_managed_section_does_not_count_and_does_not_repeat_its_file(inside):
    run("connect", "--file", file := inside.parent / "AGENTS.md", "--yes")
    run("doctor", check=False)
    assert "python3" in file.read_text()
    assert "python3" in hook("SessionStart", cwd=str(inside))
    file.write_text(SAID + file.read_text())
    run("doctor", check=False)
    assert file.read_text().count("python3") == 1


def test_no_file_is_read_for_another_machine(home):
    (home / "AGENTS.md").write_text(SAID)
    assert instructions(str(home)) is not instructions("")
    with projects.for_remote_caller():
        assert instructions(str(home)) is instructions("")
