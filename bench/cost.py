"""What sleeptime and ace-framework 0.13 send to a model for the same runs.

    python3.12 -m venv ace && ace/bin/pip install ace-framework==0.13.0 numpy
    python bench/cost.py --ace ace/bin/python

Both talk to a scripted server that counts. Ours is scripted for the worst: every batch yields as
many lessons as it may, and needs a second round. ACE's is scripted for the
least that adds a skill: reflect, search, add, finish.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from model_runs import CORPUS, SETS, ModelServer, Reply, curating, learned, product

from sleeptime.adapters.adapter import Log, installed
from sleeptime.adapters.tailer.reader import read_all
from sleeptime.jobs.model.grounding import terms
from sleeptime.jobs.reflect.builtin.statements import typed
from sleeptime.playbook.trace import Kind, Session

SHARE_OF_BYTES = {"coding": 1 / 10, "django": 1 / 10, "airline": 1 / 5}
SHARE_OF_CALLS = 1 / 8
LINE = re.compile(r"^([A-Z]\d+) ([^:\n]+): ?(.*)$", re.MULTILINE)


def ours(request):
    if curating(request):
        ids = re.findall(r"^P\d+", request.user, re.MULTILINE)
        return {"deltas": [{"op": "add", "proposals": [id]} for id in ids]}
    if "\nFault: " in request.user:
        return {"lessons": []}
    lines = [
        (id, who, re.findall(r"\b[a-z]{4,}\b", said))
        for id, who, said in LINE.findall(request.user)
    ]
    lessons = [
        {
            "text": f"When you next meet {' '.join(words[:14])}, stop first, because it will fail.",
            "cites": [id],
            "quote": words[0],
        }
        for id, who, words in lines
        if who in ("FAILED", "USER") and len(set(words)) > 8
    ]
    vague = {"text": "Be careful.", "cites": list({id[0]: id for id, _, _ in lines}.values())}
    return {"lessons": [vague, *lessons[:10]]}


def theirs(request):
    tools = [tool["function"]["name"] for tool in request.body["tools"]]
    turn = sum(message["role"] == "tool" for message in request.body["messages"])
    short = "Check the arguments before the call."
    if "add_skill" not in tools:
        name, given = (
            "final_result",
            dict.fromkeys(("reasoning", "correct_approach", "key_insight"), short),
        )
    else:
        skill = {"section": "context", "issue": short, "keywords": ["tools"], "insight": short}
        name, given = [
            ("search_skills", {"query": short}),
            ("add_skill", skill),
            ("final_result", {"reasoning": short}),
        ][turn]
    function = {"name": name, "arguments": json.dumps(given)}
    return Reply(None, "tool_calls", [{"id": f"c{turn}", "type": "function", "function": function}])


def runs(corpus, name, *, whole):
    """Each run's outcome and events: as sleeptime stores them, or `whole`, as the log has them."""
    sessions, events = {}, defaultdict(list)
    for path in sorted((corpus / "runs" / name).iterdir()):
        readings = list(read_all(path))
        items = [item for each in readings for item in (*each.sessions, *each.events)]
        if whole:
            adapter, log = installed()[readings[-1].position.format], Log(path, {})
            items = [item for record in records(path) for item in adapter.parse(record, log)]
        for item in items:
            if not isinstance(item, Session):
                events[item.session].append(item)
            elif item.id not in sessions or item.outcome is not None:
                sessions[item.id] = item
    file = corpus / "runs" / f"{name}-outcomes.json"
    verdicts = json.loads(file.read_text()) if file.exists() else {}
    return [
        (sessions[id], verdicts.get(sessions[id].task, sessions[id].outcome), found)
        for id, found in events.items()
    ]


def records(path):
    text, place = path.read_text("utf-8"), 0
    while start := re.compile(r"\S").search(text, place):
        value, place = json.JSONDecoder().raw_decode(text, start.start())
        yield from value if isinstance(value, list) else [value]


def transcript(events):
    """A run with nothing twice: not its question, nor a command that the reply spells out."""
    question = next((event for event in events if event.kind is Kind.USER), None)
    return "\n".join(
        f"{event.kind} {event.tool}: {event.text}"
        for before, event in zip([None, *events], events, strict=False)
        if event is not question
        and not (event.shell and before and before.kind is Kind.AGENT and event.text in before.text)
    )


def ace_cost(python, corpus, name):
    traces = [
        {
            "question": next((e.text for e in events if e.kind is Kind.USER), ""),
            "reasoning": transcript(events),
            "answer": next((e.text for e in reversed(events) if e.kind is Kind.AGENT), ""),
            "feedback": "" if outcome is None else f"Reward: {float(outcome)}",
            "ground_truth": session.truth,
        }
        for session, outcome, events in runs(corpus, name, whole=True)
    ]
    with ModelServer(theirs) as server, tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none"}
        environment |= {"LITELLM_OFFLINE_MODE": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        done = subprocess.run(
            [python, "-P", Path(__file__).with_name("ace_peer.py")],
            input=json.dumps(traces),
            env=environment,
            capture_output=True,
            text=True,
        )
    if done.stdout.split()[-1:] != [str(len(traces))]:
        sys.exit(f"ACE did not add one skill a run: {done.stdout}{done.stderr[-2000:]}")
    return server.requests


def our_cost(corpus, name, bullets=0):
    with ModelServer(ours) as server, product(server) as run, tempfile.TemporaryDirectory() as at:
        if bullets:
            words = sorted(
                set(re.findall(r"[a-z]{4,}", next((corpus / "runs" / name).iterdir()).read_text()))
            )
            pick = random.Random(0)
            lines = [f"- Check {' '.join(pick.sample(words, 12))} first." for _ in range(bullets)]
            (file := Path(at, "AGENTS.md")).write_text("\n".join(lines))
            run("import", file, "--project", name)
        state = learned(run, corpus, name)["model"]
    assert state["waiting_sessions"] + state["waiting_lessons"] == 0, state
    return server.requests


def letters(text):
    return re.sub(r"\\n|[\W_]", "", text)


def coverage(corpus, name, requests):
    """(reached, all) for user turns and failed runs, counted from the logs."""
    first = [r.user for r in requests if not curating(r) and "\nFault: " not in r.user]
    digests = [digest for user in first for digest in user.split("## Session ")[1:]]
    said = [letters(text) for d in digests for _, who, text in LINE.findall(d) if who == "USER"]
    turns, failed = [], 0
    for session, outcome, events in runs(corpus, name, whole=False):
        failed += outcome is not None and outcome < 0.5
        acted = next((n for n, e in enumerate(events) if e.kind in (Kind.AGENT, Kind.CALL)), 0)
        folder = f"{session.folder}/" if session.folder else "\0"
        turns += [
            letters(e.text.replace(folder, ""))[:60]
            for e in events[acted:]
            if e.kind is Kind.USER
            and (not session.owner or (terms(e.text) and typed(e.text) == e.text))
        ]
    shown = "\n".join(said)
    judged = [d for d in digests if "task FAILED" in d.partition("\n")[0] and " agent: " in d]
    return [(sum(turn in shown for turn in turns), len(turns)), (len(judged), failed)]


def size(requests):
    return sum(request.size for request in requests)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--ace", help="a Python that has ace-framework; without it, ours alone")
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    options, met = parser.parse_args(), True
    for name in options.sets:
        sent = our_cost(options.corpus, name)
        once = [request for request in sent if "\nFault: " not in request.user]
        print(f"{name}\n  sleeptime: {len(sent)} calls, {size(sent):,} bytes", end=" ")
        print(f"({len(once)} calls and {size(once):,} bytes without second rounds)")
        if options.ace:
            peer = ace_cost(options.ace, options.corpus, name)
            calls, volume = len(sent) / len(peer), size(sent) / size(peer)
            print(f"  ACE: {len(peer)} calls, {size(peer):,} bytes")
            print(f"  share: {calls:.1%} of its calls, {volume:.1%} of its bytes")
            met &= calls <= SHARE_OF_CALLS and volume <= SHARE_OF_BYTES[name]
        kinds = ("later user turns", "failed runs")
        for kind, (reached, total) in zip(kinds, coverage(options.corpus, name, sent), strict=True):
            print(f"  {kind} in a prompt: {reached} of {total}")
            met &= reached >= total
    for bullets in (1000, 10_000):
        sent = our_cost(options.corpus, name, bullets)
        print(f"{name} with {bullets:,} bullets: {len(sent)} calls, {size(sent):,} bytes")
    sys.exit(not met)


if __name__ == "__main__":
    main()
