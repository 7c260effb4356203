"""Importing and exporting playbooks."""

import json

import pytest
from product import data, run

from sleeptime.playbook.errors import UserError
from sleeptime.playbook.lists import read_list
from sleeptime.playbook.render import render

ACE = """\
## STRATEGIES AND HARD RULES:
[shr-00001] helpful=5 harmful=1 :: Read the docs first.
[shr-00002] Loop over the pages:
```python
# all of them
for page in pages: ...
```

## Commands
[cmd-00003] helpful=0 harmful=0 :: Use `a::b`.
"""

AGENTS = """\
---
globs:
  - "*.py"
---
# Guide
- [Style](#style)

Some prose.

## Style
* Keep lines short, and wrap
  them by hand.
* Use pnpm
    * except in legacy/

Never do these:

1. Force-push
2) [ ] Skip hooks

```
- not a bullet
```
<!-- - nor this -->
"""


def seen(do, project="shop"):
    return sorted((b.section, b.content, b.helpful, b.harmful) for b in do("list", project=project))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_aces_text_keeps_sections_counters_and_long_bullets(do, newline):
    do("import", text=ACE.replace("\n", newline), project="shop")
    loop = "Loop over the pages:\n```python\n# all of them\nfor page in pages: ...\n```"
    assert seen(do) == [
        ("STRATEGIES AND HARD RULES", loop, 0, 0),
        ("STRATEGIES AND HARD RULES", "Read the docs first.", 5, 1),
        ("commands", "Use `a::b`.", 0, 0),
    ]


def test_a_markdown_item_keeps_what_is_nested_in_it_and_what_leads_up_to_it(do):
    done = do("import", text=AGENTS, project="shop")
    assert [b.content for b in do("list")] == [
        "Keep lines short, and wrap them by hand.",
        "Use pnpm\n* except in legacy/",
        "Never do these: Force-push",
        "Never do these: Skip hooks",
    ]
    assert done.skipped == ["Paragraphs, tables and code outside any list: 2."]


@pytest.mark.parametrize(
    ("above", "item", "expected"),
    [
        ("## Never do", "Push.", "Never do: Push."),
        ("Don\u2019ts\n---", "Push.", "Don\u2019ts: Push."),
        ("## \u274c\n### Git", "Push.", "\u274c: Git: Push."),
        ("## Ask first\n\nSome prose.", "Push.", "Ask first: Push."),
        ("## Safe\n**Forbidden**", "Push.", "Forbidden: Push."),
        ("**Forbidden:**\n\nSome prose.", "Push.", "Forbidden: Push."),
        ("We are strict. You must not do these.", "Push.", "You must not do these: Push."),
        ("**On Windows**", "Use py.", "On Windows: Use py."),
        ("## Never", "Don't push.", "Don't push."),
        ("## Never\n## Git", "Rebase.", "Rebase."),
        ("**Never**\n\nSome prose.\n## Git", "Rebase.", "Rebase."),
        ("# No more bugs\n## Git", "Rebase.", "Rebase."),
        ("## Do's and don'ts", "Rebase.", "Rebase."),
        ("This is not a library.", "Rebase.", "Rebase."),
    ],
)
def test_a_ban_says_so_in_its_own_text(above, item, expected):
    assert [each.content for each in read_list(f"{above}\n\n- {item}").entries] == [expected]


def test_a_ban_is_exported_and_imported_as_it_is(do):
    do("import", text="## Forbidden\n- Push.", project="shop")
    assert do("import", text=do("export", format="markdown"), project="shop").imported == 0


def test_a_long_nested_list_becomes_items_that_each_have_their_parents_words():
    steps = "".join(f"     {n}. Move service {n} to the new cluster.\n" for n in range(1, 31))
    text = f"## Never\n- Deploys\n  - On Fridays:\n{steps}  - Skip review.\n\n  Thanks.\n"
    found = [each.content for each in read_list(text).entries]
    assert found[1] == "Never: Deploys: On Fridays: (2) Move service 2 to the new cluster."
    assert found[30:] == ["Never: Deploys: Skip review.", "Never: Deploys: Thanks."]


def test_a_list_pasted_with_no_break_spaces_is_a_list(do):
    do("import", text="-\xa0Use\xa0pnpm", project="shop")
    assert [b.content for b in do("list")] == ["Use pnpm"]


def test_our_own_section_of_a_file_is_not_imported(do):
    ours = render([do("add", text="Ours.", project="blog")])
    do("import", text=f"{ours}\n\n- Theirs.\n", project="shop")
    assert [b.content for b in do("list", project="shop")] == ["Theirs."]


def test_a_version_2_skillbook_gives_its_active_skills(do):
    skill = {"section": "context", "keywords": ["git"], "issue": "Pager hangs.", "insight": "Pipe."}
    skills = {"a": skill | {"helpful_count": 2}, "b": skill | {"active": False}}
    do("import", text=json.dumps({"schema_version": "2", "skills": skills}), project="shop")
    assert seen(do) == [("git", "Pager hangs.\nPipe.", 2, 0)]


def test_every_real_playbook_imports_once(corpus, do):
    paths = sorted((corpus / "playbooks").iterdir())
    for expected in ([1, 9, 8, 359, 0, 6], [0] * 6):
        done = [do("import", text=path.read_text(), project=path.name) for path in paths]
        assert [each.imported for each in done] == expected


def test_importing_again_undoes_no_edit_or_retirement(do):
    do("import", text=ACE, project="shop")
    do("edit", id="1", text="Read all the docs.")
    do("retire", id="2")
    assert do("import", text=ACE, project="shop").imported == 0


def test_secrets_and_oversized_entries_stay_out(do):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    done = do("import", text=f"- Use {token}\n- {'long ' * 1000}", project="shop")
    assert [b.content for b in do("list")] == ["Use [REDACTED]"]
    assert "4,000 characters: 1" in done.skipped[0]


@pytest.mark.slow
def test_forgotten_text_does_not_come_back():
    run("import", "-", "-p", "shop", input=ACE)
    run("forget", "--text", "Read the docs first", "--yes")
    done = data("import", "-", "-p", "shop", input=ACE)
    assert (done["imported"], done["skipped"]) == (0, ["Bullets that have been forgotten: 1."])


@pytest.mark.parametrize("format", ["json", "ace", "markdown", "skillbook"])
def test_every_format_reads_back_and_adds_nothing_to_its_source(do, format):
    do("import", text="## Git\n[a-1] helpful=3 harmful=1 :: Räte `x`.\n[a-2] B", project="shop")
    text = do("export", format=format, project="shop")
    assert do("import", text=text, project="shop").imported == 0
    do("import", text=text, project="copy")
    width = 2 if format == "markdown" else 4
    assert [row[:width] for row in seen(do, "copy")] == [row[:width] for row in seen(do)]


@pytest.mark.slow
def test_json_carries_projects_statuses_pins_aliases_and_counters(tmp_path, monkeypatch):
    twice = "[a-1] helpful=2 harmful=0 :: Twice.\n[a-2] helpful=3 harmful=1 :: Twice."
    run("import", "-", "-p", "shop", input=twice)
    run("compact")
    run("add", "Mine.", "--global", "--pin")
    run("export", file := tmp_path / "playbook.json")
    before = data("list", "--all")
    monkeypatch.setenv("SLEEPTIME_HOME", str(tmp_path / "elsewhere"))
    run("import", file)
    after = data("list", "--all")
    assert [b | {"updated": 0} for b in after] == [b | {"updated": 0} for b in before]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Only prose.",
        '{"skills": ',
        '{"other": 1}',
        '{"skills": {"a": {"content": "x", "helpful": -1}}}',
        '{"sleeptime_playbook": 2, "bullets": []}',
        "[" * 100_000 + "{",
    ],
    ids=range(7),
)
def test_what_is_no_playbook_is_refused(do, text):
    with pytest.raises(UserError):
        do("import", text=text, project="shop")
    assert do("list") == []


@pytest.mark.slow
def test_export_replaces_a_file_only_when_told_to(tmp_path):
    (file := tmp_path / "AGENTS.md").write_text("- Mine.\n\nProse.\n")
    run("import", file, "-p", "shop")
    assert "--yes" in run("export", file, check=False).stderr
    assert "Prose" in file.read_text()
    run("export", file, "--yes")
    assert file.read_text() == "## strategies\n- Mine.\n"
