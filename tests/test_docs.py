"""The manual agrees with the product."""

import re
import shlex
from pathlib import Path

import click
import pytest

from sleeptime.cli.main import commands
from sleeptime.daemon.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def by_name(group, prefix=""):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from by_name(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def test_every_command_is_documented():
    page = (ROOT / "docs" / "commands.md").read_text()
    assert [name for name, _ in by_name(commands()) if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_use_commands_and_options_that_exist(page):
    known = dict(by_name(commands()))
    shell = "".join(re.findall(r"(?s)```sh\n(.*?)```", page.read_text())).replace("\\\n", " ")
    for line in re.findall(r"(?m)^sleeptime ([a-z].*)", shell):
        words = shlex.split(line, comments=True)
        command = known.get(" ".join(words[:2])) or known[words[0]]
        options = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= options, line


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
