"""Instruction files as passages: from logged calls, and chosen for the Curator."""

import json
import re

import pytest

from sleeptime.jobs.curate import logged_files
from sleeptime.jobs.curate.passages import Passages, split
from sleeptime.playbook.trace import FileCall

NAMES = ["AGENTS.md", ".claude/CLAUDE.md"]
PATH = "/srv/shop/AGENTS.md"
RULE = "Seed the orders."


def tool(name, output="", **arguments):
    return FileCall("/srv/shop", name, False, json.dumps(arguments), output)


def shell(command, output=""):
    return FileCall("/srv/shop", "Bash", True, command, output)


def patch(body):
    return FileCall("/srv/shop", "apply_patch", False, f"*** Begin Patch\n{body}\n*** End", "")


def shown(*oldest_first):
    calls = [c for c in oldest_first[::-1] if re.search(logged_files.pattern(NAMES), c.text)]
    return split(text for _, text in logged_files.texts(calls, NAMES))


@pytest.mark.parametrize(
    "call",
    [
        tool("Read", f"   1→{RULE}\n\n<system-reminder>\n1. Private notes", file_path=PATH),
        tool("Read", f"1\t{RULE}\n2\tNev\n[...]\ner push\n90\t", file_path=PATH),
        tool("read", f"<path>{PATH}</path>\n<content>\n1: {RULE}\n</content>", filePath=PATH),
        tool("view", f"1. {RULE}", path="/srv/shop/.claude/CLAUDE.md"),
        tool("read_file", RULE, file_path="AGENTS.md"),
        tool("Write", file_path=PATH, content=RULE),
        tool("Edit", file_path=PATH, old_string="Push often.", new_string=RULE),
        tool("MultiEdit", file_path=PATH, edits=[{"old_string": "Push", "new_string": RULE}]),
        tool("apply_patch", patchText=f"*** Add File: AGENTS.md\n+{RULE}"),
        patch(f"*** Update File: {PATH}\n@@\n-Push often.\n+{RULE}\n*** Add File: b.py\n+import x"),
        patch(f"*** Update File: {PATH}\n+{RULE}\n[...]\n+import os"),
        shell("cat AGENTS.md", RULE),
        shell("sed -n '1,80p' ./AGENTS.md", RULE),
        shell(f"cat >> AGENTS.md <<'EOF'\n{RULE}\nEOF\ngit status"),
    ],
)
def test_reads_writes_and_edits_show_a_files_text_and_nothing_else(call):
    assert shown(call) == [RULE]


@pytest.mark.parametrize(
    "call",
    [
        tool("Read", RULE, file_path="/srv/other/AGENTS.md"),
        tool("Read", RULE, file_path="/home/ann/.claude/CLAUDE.md"),
        tool("Read", RULE, file_path="/srv/shop/node_modules/x/AGENTS.md"),
        tool("mcp__github__get_file", RULE, path="AGENTS.md"),
        shell("cat CLAUDE.local.md AGENTS.md", RULE),
        shell("cat notes AGENTS.md", RULE),
        shell("cat AGENTS.md; env", RULE),
    ],
)
def test_other_files_are_not_taken_for_the_projects_own(call):
    assert shown(call) == []


def test_broken_arguments_do_no_harm():
    assert shown(tool("Write", file_path=PATH, content="Seed \ud83d")) == ["Seed ?"]
    for broken in ("a\\q", "a\n[...]\nb"):
        text = f'{{"path": "{PATH}", "content": "{broken}"}}'
        assert shown(FileCall("/srv/shop", "Write", False, text, "")) == []


def test_the_newest_text_comes_first_and_replaced_text_is_left_out():
    read = tool("Read", "1→- Build with make.\n2→- Push often.", file_path=PATH)
    edit = tool("Edit", file_path=PATH, old_string="with make", new_string="- Build with just.")
    assert shown(read, edit) == ["- Build with just.", "- Push often."]
    assert shown(read, edit, tool("Write", file_path=PATH, content=RULE)) == [RULE]
    assert shown(read, patch(f"*** Delete File: {PATH}")) == []


def test_a_passage_keeps_the_heading_and_the_lead_in_that_give_it_meaning():
    text = "# Git\nnever:\n- force a push\n  to main\n\nRebase daily.\n```\n# lint\nmake lint\n```"
    assert split([text, "Rebase daily."]) == [
        "Git > never: > - force a push to main",
        "Git > Rebase daily.",
        "Git > # lint",
        "Git > make lint",
    ]


def test_each_lessons_nearest_passage_comes_before_any_second_and_the_order_stays():
    lines = ["Lint the styles.", "Count the orders.", RULE, "Deploy on Mondays."]
    lessons = ["Seed the orders table", "Lint first"]
    assert Passages(lines).near(lessons, 1000) == tuple(lines[:3])
    assert Passages(lines).near(lessons, 45) == (lines[0], RULE)
