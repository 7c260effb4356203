"""`list` in a large playbook."""

import msgspec
import pytest
from msgspec.structs import replace
from product import apply, data, run

from sleeptime.cli.playbook import LISTED
from sleeptime.playbook.delta import Delta


@pytest.mark.slow
def test_a_limit_keeps_the_newest_and_says_so_but_a_pipe_gets_all():
    run("import", "-", "-p", "shop", input="".join(f"- Rule {n}.\n" for n in range(LISTED + 1)))
    cut, whole = run("list", "--limit", LISTED), run("list")
    assert ("Rule 0." in cut.stdout, cut.stdout.count("Rule")) == (False, LISTED)
    assert "only the newest 1,000 bullets" in cut.stderr
    assert (whole.stdout.count("Rule"), whole.stderr) == (LISTED + 1, "")
    assert len(every := data("list")) == LISTED + 1
    assert data("list", "--limit", 2) == every[-2:]


def test_the_json_that_duckdb_writes_is_the_same(runtime, do):
    texts = ['Say "\\n",\né\x01 😀', "Two.", "Three.", "Four."]
    first, *others = (do("add", text=text, project="shop" * (text < "T")) for text in texts)
    rivals = tuple(each.id for each in reversed(others))
    apply(runtime, [Delta("edit", first, replace(first, conflicts=rivals, triggers=("a",)))], "x")
    do("retire", id=rivals[1])
    assert do("list")[0].conflicts == do("show", id=first.id).conflicts == rivals[::2]
    for chosen in ({}, {"project": "shop"}, {"statuses": ["retired"]}, {"statuses": []}):
        slow, quick = (msgspec.json.encode(do(name, **chosen)) for name in ("list", "list_json"))
        assert msgspec.json.decode(quick) == msgspec.json.decode(slow)
