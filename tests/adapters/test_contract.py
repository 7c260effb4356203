"""What every installed adapter must do."""

import copy
import json
import re
from pathlib import Path

import pytest
from adapter_samples import ERROR, PROMPT, REPLY, SAMPLES, STORY, brief, ident, load, write
from hypothesis import given
from hypothesis import strategies as st

from sleeptime.adapters.adapter import Log, installed
from sleeptime.playbook.trace import Event, Kind, Session, steps

every = pytest.mark.parametrize("name", installed())
ODD = [None, True, -1, 2**63, 1.5, "", "{", "error", [], [None, "x", {}, []], {}, {"type": []}]
JSON = st.recursive(
    st.sampled_from(ODD) | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["type", "role", "content", "id", "text"]), inner)
    ),
    max_leaves=6,
)


def sample(name, session="one"):
    if name not in SAMPLES:
        pytest.skip(f"add a sample of {name} to adapter_samples.py")
    return SAMPLES[name](session)


def parse(name, records, restart=False):
    """Run an adapter with no tailer to catch its faults, and check the types of what it gives."""
    log, found = Log(Path("/nowhere/log.jsonl"), {}), []
    for record in records:
        assert installed()[name].sniff(record) in (True, False)
        found += installed()[name].parse(record, log)
        if restart:
            log = Log(log.path, json.loads(json.dumps(log.state)))
    for item in found:
        if isinstance(item, Session):
            assert item.id
            texts = (item.id, item.folder, item.remote, item.parent, item.task, item.truth)
        else:
            assert item.session
            assert (item.ending is not None) == (item.kind is Kind.RESULT)
            texts = (item.session, item.key, item.text, item.tool, item.call)
        assert all(isinstance(text, str) for text in texts)
    return found, log.state


def fields(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value)
    for key, each in inner:
        yield (*path, key)
        if isinstance(each, dict | list):
            yield from fields(each, (*path, key))


def changed(records, path, value):
    records = holder = copy.deepcopy(records)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return [record for record in records if isinstance(record, dict)]


@every
def test_it_tells_the_story_without_wrappers_or_our_own_text(name, tmp_path):
    sessions, events = load(write(tmp_path / "log.jsonl", sample(name)))
    assert brief(events) == STORY
    assert list(sessions) == ["one"]
    assert [(step.call.shell, step.failed) for step in steps(events)] == [
        (True, True),
        (True, False),
    ]


@every
def test_it_claims_its_own_format_and_no_other(name):
    for other, make in SAMPLES.items():
        first = next(each for r in make("one") for each in installed().values() if each.sniff(r))
        assert (first.name == name) == (other == name)
    for record in ({}, {"name": "app", "version": "1"}, {"level": "info", "message": "started"}):
        assert not installed()[name].sniff(record)


@every
def test_a_copy_or_a_shorter_version_doubles_nothing(name, tmp_path):
    records = sample(name)
    paths = [write(tmp_path / f"{n}.jsonl", records[:n]) for n in range(1, len(records) + 1)]
    assert brief(load(*paths, write(tmp_path / "b" / "copy.jsonl", records))[1]) == STORY


@every
@pytest.mark.parametrize("ids", [("1", "2"), (ident(1), ident(2))])
def test_two_sessions_that_do_the_same_share_no_key(name, ids, tmp_path):
    paths = [write(tmp_path / f"{each}.jsonl", sample(name, each)) for each in ids]
    assert brief(load(*paths)[1]) == STORY * 2


@every
def test_its_state_survives_a_restart_and_holds_no_text(name):
    found, state = parse(name, sample(name), restart=True)
    assert found == parse(name, sample(name))[0]
    assert not re.search(f"{PROMPT[:9]}|{ERROR}|{REPLY}|make ", json.dumps(state))


@every
def test_unknown_records_change_nothing(name, tmp_path):
    unknown = {"type": "hologram", "payload": {"type": "hologram"}}
    records = [each for record in sample(name) for each in (unknown, record)]
    assert brief(load(write(tmp_path / "log.jsonl", records))[1]) == STORY


@every
def test_half_of_an_emoji_loses_nothing(name, tmp_path):
    path = write(tmp_path / "log.jsonl", sample(name))
    path.write_text(path.read_text().replace("They pass.", r"They pass.\ud83d"))
    assert [kind for kind, _ in brief(load(path)[1])] == [kind for kind, _ in STORY]


@every
def test_no_field_of_an_unexpected_type_breaks_it(name):
    records = sample(name)
    for path in fields(records):
        for value in ODD:
            parse(name, changed(records, path, value))


@every
@given(data=st.data())
def test_no_mangled_or_shuffled_log_breaks_it(name, data):
    records = data.draw(
        st.permutations(sample(name) + SAMPLES[data.draw(st.sampled_from(list(SAMPLES)))]("two"))
    )
    for _ in range(min(3, len(records))):
        records = changed(
            records, data.draw(st.sampled_from(list(fields(records)))), data.draw(JSON)
        )
    parse(name, records)


@every
def test_its_places_are_under_the_home_folder(name, home):
    assert all(place.is_relative_to(home) for place in installed()[name].places())


def test_the_adapter_in_the_manual_works():
    page = (Path(__file__).parents[2] / "docs" / "adapters.md").read_text()
    module = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], module)
    records = [json.loads(line) for line in re.findall(r'^\{"robot_run".*', page, re.M)]
    log = Log(Path("robot.jsonl"), {})
    assert module["adapter"].sniff(records[0])
    events = [e for r in records for e in module["adapter"].parse(r, log) if isinstance(e, Event)]
    assert [kind for kind, _ in brief(events)] == ["user", "call", "failed"]
    assert len({event.key for event in events}) == 3
