"""Real logs, against counts that share no code with the adapters."""

import csv
import json
import re
from collections import Counter

import pytest
from adapter_samples import load


def objects(value):
    """Every object at any depth."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from objects(each)


def values(path):
    text, done, decoder = path.read_text(), 0, json.JSONDecoder()
    while found := re.compile(r"[{\[]").search(text, done):
        try:
            value, done = decoder.raw_decode(text, found.start())
            yield value
        except ValueError:
            done = text.index("\n", found.start())


def claude(found):
    blocks = list(objects([row.get("message") for row in found]))
    errors = [b for b in blocks if b.get("is_error") and "doesn't want to" not in str(b["content"])]
    return len({b["id"] for b in blocks if b.get("type") == "tool_use"}), len(
        {b["tool_use_id"] for b in errors}
    )


def codex(found):
    items = [row.get("payload", row) for row in found]
    sign = re.compile(
        r'exited with code [1-9]|Exit code: [1-9]|"exit_code":[1-9]'
        r"|verification failed|Script failed"
    )
    calls, failures = {}, set()
    for item in items:
        if item.get("type") in ("function_call", "custom_tool_call"):
            calls[item["call_id"]] = item
        output = str(item.get("output", "")).partition("Output:")[0]
        output = output.rpartition('"metadata":')[2]
        if sign.search(output) or item.get("exit_code") or "Err" in (item.get("result") or ()):
            # A process whose end has an event of its own is reported again by the next poll.
            again = calls[item["call_id"]]["name"] == "write_stdin" and any(
                "exit_code" in each for each in items
            )
            failures |= set() if again else {item["call_id"]}
    return len(calls), len(failures)


def gemini(found):
    calls = {call["id"]: call for each in objects(found) for call in each.get("toolCalls", ())}
    failed = [
        c["status"] == "error" or re.search("Exit Code: [1-9]", str(c["result"]))
        for c in calls.values()
    ]
    return len(calls), sum(map(bool, failed))


def pi(found):
    said = [row["message"] for row in found if row.get("type") == "message"]
    failed = [
        m.get("isError") or re.search(r"'status': 'error'|'exitCode': [1-9]", str(m.get("details")))
        for m in said
    ]
    return sum(each.get("type") == "toolCall" for each in objects(said)), sum(map(bool, failed))


def opencode(found):
    states = [each["state"] for each in objects(found) if each.get("type") == "tool"]
    errors = [s for s in states if s["status"] == "error" or s.get("metadata", {}).get("exit")]
    return len(states), sum(
        not re.search("dismissed|rejected|aborted", s.get("error", "")) for s in errors
    )


def otel(found):
    names = [str(each.get("name") or each.get("operationName")) for each in objects(found)]
    return sum(name.startswith("execute_tool") for name in names), str(found).count(
        "STATUS_CODE_ERROR"
    )


def tau2(found):
    results = [m for run in found[0]["simulations"] for m in run["messages"] if m["role"] == "tool"]
    return len(results), sum(m["error"] for m in results)


COUNTERS = {
    "claude-code": claude,
    "codex": codex,
    "gemini-cli": gemini,
    "openclaw": pi,
    "opencode": opencode,
    "otel": otel,
    "pi": pi,
    "tau2-bench": tau2,
}


def tally(events):
    return Counter(str(event.ending or event.kind) for event in events)


@pytest.mark.parametrize("folder", COUNTERS)
def test_every_real_sample_gives_its_calls_and_failures(corpus, folder):
    with (corpus / "SOURCES.tsv").open() as sources:
        real = [
            row["file"] for row in csv.DictReader(sources, delimiter="\t") if row["kind"] == "real"
        ]
    paths = [corpus / name for name in real if name.startswith(f"formats/{folder}/")]
    assert paths
    for path in paths:
        counts = tally(load(path)[1])
        assert counts, path
        assert (counts["call"], counts["failed"]) == COUNTERS[folder](list(values(path))), path


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("coding", (70, 1996, 133, 44, 0)),
        ("django", (140, 4781, 333, 0, 238)),
        ("airline", (100, 621, 63, 0, 0)),
    ],
)
def test_the_runs_give_the_published_counts(corpus, folder, expected):
    sessions, events = load(*sorted((corpus / "runs" / folder).iterdir()))
    counts = tally(events)
    stopped = counts["declined"] + counts["cancelled"]
    assert (len(sessions), counts["call"], counts["failed"], stopped, counts["refusal"]) == expected
    if folder == "airline":
        assert sum(session["outcome"] for session in sessions.values()) == 31


def test_the_copilot_sessions_give_their_calls_and_only_those_at_a_terminal_an_owner(corpus):
    paths = sorted((corpus / "field/agentv").iterdir())
    sessions, events = load(*paths)
    ours = {id for id, session in sessions.items() if session["agent"] == "copilot"}
    assert (len(ours), sum(sessions[id]["owner"] for id in ours)) == (12, 2)
    assert tally(event for event in events if event.session in ours)["call"] == 129
