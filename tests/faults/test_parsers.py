"""Mangled files and replies get an answer or a refusal. Logs are fuzzed beside their adapters."""

import json
import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sleeptime.adapters import attachments, tasks, verdicts
from sleeptime.cli.connect.json_file import Json
from sleeptime.cli.connect.toml_file import Toml
from sleeptime.client import repository
from sleeptime.client.places import config
from sleeptime.daemon import cron
from sleeptime.daemon import settings as our_settings
from sleeptime.daemon.publish import managed_files
from sleeptime.jobs.context import keeper
from sleeptime.jobs.curate import model_curator
from sleeptime.jobs.reflect import shell
from sleeptime.jobs.reflect.model import reflector
from sleeptime.playbook import import_export, letta, render, signature
from sleeptime.playbook.errors import UserError

ODD = [
    *(b"null", b"[]", b"{}", b'""', b"-1", b"0", b"1e999", b"NaN", b"true", b"9" * 5000, b"[[1]]"),
    *(b'"\\ud83d"', b"\xff", b"\0", b"\r", b"\n", b"\xef\xbb\xbf", b"\\", b"'", b'"', b"[" * 2000),
    *("²".encode(), "\u2028".encode(), b"/*", b"$(", b"<<", b"*/0", b"9" * 30),
]


@st.composite
def mangled(draw, sample):
    """A sample in which some words and values are swapped for odd ones, doubled or cut off."""
    parts = re.findall(rb'"[^"]*"|\w+|.', sample.encode(), re.DOTALL)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(parts) - 1))
        parts[at] = draw(st.sampled_from([*ODD, b"", parts[at] * 2]) | st.binary(max_size=3))
    return b"".join(parts[: draw(st.none() | st.none() | st.integers(0, len(parts)))])


def text(parse):
    return lambda data, path: parse(data.decode(errors="replace"))


def file(parse):
    def read(data, path):
        path.write_bytes(data)
        return parse(path)

    return read


def edit(document):
    document.put(("mcp", "sleeptime", "args"), ["mcp"])
    return document.content()


def plan(line):
    return cron.due_after(cron.trigger("nightly_schedule", line), 1.9e9)


def load_settings(data, path):
    Path(config()).mkdir(parents=True, exist_ok=True)
    Path(config("config.toml")).write_bytes(data)
    return our_settings.load()


def reply(data):
    return reflector.readable(data) or model_curator.readable(data) or keeper.calls(data)


BLOCK = {"id": "b", "label": "human", "value": "Ada", "limit": 50, "read_only": False}
AGENT = {"agents": [{"name": "a", "block_ids": ["b"]}], "blocks": [BLOCK]}
SKILL = {"id": 1, "section": "s", "content": "Use tabs.", "helpful": 2, "keywords": ["k"]}
SECTION = f"# Notes\n{managed_files.BEGIN}\nx\n{managed_files.END}\n"
PARSERS = {
    "playbook": (
        "## A\n[a-00001] helpful=2 harmful=0 :: Use tabs.\n- B\n  c",
        text(import_export.read),
    ),
    "skillbook": (json.dumps({"skills": {"1": SKILL}}), text(import_export.read)),
    "agent file": (json.dumps(AGENT), text(lambda each: letta.read(each, "shop"))),
    "verdicts": ('[{"id": "a", "outcome": 1, "truth": "x"}]', lambda d, _: verdicts.read(d, "f")),
    "verdict table": ("id,outcome\na,0.5\nb,failed\n", lambda d, _: verdicts.read(d, "f")),
    "tasks": ('{"question": "Which?", "choices": ["a", "b"], "answer": 1}\n', file(tasks.read)),
    "document": ("# Title\nSome text.\n", file(lambda path: attachments.read(str(path)))),
    "agent json": ('{"mcp": {"a": [1]} // b\n}', file(lambda p: edit(Json(p, comments=True)))),
    "agent toml": ('x = 1\n[mcp.a]\nargs = ["b"] # c\n', file(lambda path: edit(Toml(path)))),
    "managed file": (SECTION, lambda data, path: managed_files.with_section(path, data, "y")),
    "settings": ('workers = 2\nexclude = ["a"]\nidle_seconds = 1.5\n', load_settings),
    "crontab": ("0 3 1-9 * 1-5/2", text(plan)),
    "interval": ("15m", text(plan)),
    "reply": ('```json\n{"lessons": [{"text": "A", "cites": ["e1"]}]}\n```', text(reply)),
    "command": ("cd 'a b' && X=1 make -j2 <<E | tee \"$f\" 2>&1\nx\nE", text(shell.parse)),
    "error": ("Traceback:\n  File \"a.py\", line 3\nKeyError: 'x'", text(signature.signatures)),
    "delivery": ("[st-00001] Use tabs.\nAnd more.", text(lambda t: render.split_delivery(t)[1])),
    "remote": ("ssh://git@example.org:22/a/b.git", text(repository.address)),
}


@pytest.mark.parametrize("name", PARSERS)
def test_a_mangled_input_is_read_or_refused(name, tmp_path):
    sample, parse = PARSERS[name]
    assert parse(sample.encode(), tmp_path / "input.txt")

    @settings(max_examples=200)
    @given(mangled(sample))
    def check(data):
        with suppress(UserError):
            parse(data, tmp_path / "input.txt")

    check()


def test_settings_nested_past_the_parsers_depth_are_refused():
    with pytest.raises(UserError, match="Cannot read"):
        load_settings(b"workers = " + b"[" * 9000, None)
