"""The manual agrees with the product."""

import re
from pathlib import Path

import click
import pytest

from sleeptime.cli.main import commands
from sleeptime.daemon.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def command_rows(group, prefix=""):
    for name, command in sorted(group.commands.items()):
        if isinstance(command, click.Group):
            yield from command_rows(command, f"{prefix}{name} ")
            continue
        context = click.Context(command)
        words = [p.make_metavar(context) for p in command.params if isinstance(p, click.Argument)]
        flags = [f"`{max(p.opts, key=len)}`" for p in command.params if isinstance(p, click.Option)]
        usage = " ".join([prefix + name, *words]).replace("|", r"\|")
        summary = " ".join(command.help.split("\n\n")[0].split())
        yield f"| `{usage}` | {summary} | {' '.join(flags)} |"


def test_the_table_of_commands_is_current():
    table = "\n".join(command_rows(commands()))
    assert table in (ROOT / "docs" / "commands.md").read_text(), f"It should be:\n{table}"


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
