import base64
import json
import random

import pytest

from sleeptime.adapters.tailer.scrub import scrub_event, scrub_session
from sleeptime.playbook.bullet import ID
from sleeptime.playbook.trace import Ending, Event, Kind, Session

TOKEN = "ghp_" + "Q7ZK2MXW9RTB4VNC8LPD3SHF6JYG1AUE5OWI"


def scrubbed(kind, text, **fields):
    return scrub_event(Event("s", "k", kind, text, **fields), 1.0).text


@pytest.mark.parametrize(
    ("kind", "fields", "limit"),
    [
        (Kind.USER, {}, 8000),
        (Kind.CALL, {"shell": True}, 4000),
        (Kind.CALL, {}, 4000),
        (Kind.RESULT, {"ending": Ending.FAILED}, 4000),
        (Kind.RESULT, {"ending": Ending.OK}, 2000),
        (Kind.AGENT, {}, 1000),
        (Kind.INJECTED, {}, 1000),
        (Kind.INJECTED, {"tool": "system"}, 8000),
    ],
)
def test_each_kind_of_text_is_redacted_and_keeps_its_ends(kind, fields, limit):
    text = scrubbed(kind, f"head {TOKEN} " + "word " * 9000 + "tail", **fields)
    assert (text[:15], text[-4:], len(text)) == ("head [REDACTED]", "tail", limit)


@pytest.mark.parametrize("output", ["9f" * 16, "9f" * 32 + "\n", "     1→" + "9f" * 64])
def test_an_output_of_nothing_but_a_hex_key_is_redacted(output):
    assert scrubbed(Kind.RESULT, output) == "[REDACTED]"


@pytest.mark.parametrize("output", ["9f" * 20 + "\n", "9f" * 32 + "  a.tar", "9f" * 6])
def test_an_output_of_a_commit_or_a_files_checksum_stays(output):
    assert scrubbed(Kind.RESULT, output) == output


def test_a_delivery_is_never_clipped():
    ids = " ".join(f"st-{n:05}" for n in range(2000))
    assert scrubbed(Kind.DELIVERY, ids) == ids


@pytest.mark.parametrize("pad", range(940, 1000, 3))
def test_no_part_of_a_secret_survives_at_a_cut(pad):
    edge = "." * pad
    text = scrubbed(Kind.RESULT, f"{edge} {TOKEN} {'.' * 50_000} password={TOKEN[4:]} {edge}")
    assert not set(text) & (set(TOKEN[4:]) - set("REDACTED"))


def test_a_key_longer_than_what_is_kept_is_still_redacted():
    body = base64.encodebytes(random.Random(0).randbytes(30_000)).decode()
    text = scrubbed(Kind.RESULT, "-----BEGIN PRIVATE" + " KEY-----\n" + body)
    assert text.split() == ["-----BEGIN", "PRIVATE", "KEY-----[REDACTED]"]


def test_long_arguments_stay_json_with_their_short_values_whole():
    arguments = {"path": "/src/é.py", "edits": [{"new": "x\n" * 9000}], "token": TOKEN[4:], "n": 3}
    short = json.loads(scrubbed(Kind.CALL, json.dumps(arguments)))
    assert len(short.pop("edits")[0]["new"]) == 1000
    assert short == {"path": "/src/é.py", "token": "[REDACTED]", "n": 3}


def test_arguments_of_very_many_values_are_bounded():
    rows = [{"id": n, "cells": ["text " * 30] * 50} for n in range(300)]
    text = scrubbed(Kind.CALL, json.dumps({"rows": rows, "path": "/a"}))
    assert json.loads(text)["path"] == "/a"
    assert len(text) <= 8000


@pytest.mark.parametrize("pad", range(480, 500))
def test_cited_bullets_survive_clipping_and_none_is_made_up(pad):
    text = f"{'.' * pad} st-123456 {'.' * 3000} [st-00002] {'.' * 3000}"
    assert set(ID.findall(scrubbed(Kind.AGENT, text))) == {"st-123456", "st-00002"}


def test_a_lone_surrogate_from_an_adapter_is_replaced():
    assert scrubbed(Kind.USER, "a\ud800") == "a?"
    assert scrubbed(Kind.CALL, json.dumps(["\ud800", "x" * 2000])).startswith('["?"')


def test_a_sessions_remote_and_truth_are_redacted():
    session = Session("s", remote="https://me:" + "hunter2@example.com/a.git", truth=TOKEN)
    assert scrub_session(session) == {
        "id": "s",
        "remote": "https://me:[REDACTED]@example.com/a.git",
        "truth": "[REDACTED]",
    }
