"""A rule that the owner has replaced stays retired while its successor is in force."""

import pytest
from product import claude_log, data, mistake, run


@pytest.mark.parametrize(("action", "left"), [("pin", "pnpm"), ("retire", "yarn")])
def test_only_rejecting_the_newer_rule_brings_back_the_older(tmp_path, action, left):
    for day, tool in enumerate(["yarn", "pnpm"]):
        log = claude_log(tool, f"Always use {tool}.", ("ls", "a", 0), at=1767600000 + day * 86400)
        (tmp_path / f"{tool}.jsonl").write_text(log)
    run("learn", tmp_path)
    run(action, data("list")[0]["id"])
    (tmp_path / "later.jsonl").write_text(mistake("later", at=1769600000))
    run("learn", tmp_path)
    assert [bullet["content"] for bullet in data("list")] == [f"Always use {left}."]
