"""What the whole hook process costs, beside `python -c "import json, socket"`.

    python bench/hook.py [--bullets N] [--runs N] [--lexicon FILE] [--corpus FOLDER]

Both run from a new environment with a wheel of this checkout. They take turns, so that other load
on the machine falls on both alike.
"""

import argparse
import itertools
import json
import resource
import subprocess
import threading
import time
import uuid
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from recall import appworld
from recall_speed import PROMPTS
from rig import CORPUS, Daemon, apply, home, install

from sleeptime.client import wire
from sleeptime.daemon import settings, startup
from sleeptime.daemon.publish.index_cache import LEXICON
from sleeptime.daemon.publish.publishing import publish
from sleeptime.jobs.recall.embedding import distil, vectors
from sleeptime.playbook.delta import Delta
from sleeptime.playbook.signature import signatures
from sleeptime.store import embeddings, guards

ERROR = "ModuleNotFoundError: No module named 'apis'"
GUARDS = 100
EVENTS = {
    "start": lambda n: {"hook_event_name": "SessionStart"},
    "prompt": lambda n: {
        "hook_event_name": "UserPromptSubmit",
        "prompt": PROMPTS[n % len(PROMPTS)],
    },
    "failure": lambda n: {"hook_event_name": "PostToolUseFailure", "error": ERROR},
    "Codex success": lambda n: {"hook_event_name": "PostToolUse", "tool_response": "README.md\n"},
    "call passed": lambda n: call("cd web && git push origin main && npm test 2>&1 | tail"),
    "call denied": lambda n: call(f"cd web && git push origin --option{n % GUARDS}"),
}


def call(command):
    return {
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }


def fill(runtime, size, playbook):
    """Numbered copies of a real playbook, with its vectors. One bullet in 500 answers ERROR."""
    embedded = runtime.workers.run(vectors, [bullet.content for bullet in playbook])
    deltas = []
    for number in range(size):
        bullet = playbook[number % len(playbook)]
        content, triggers = f"{bullet.content} See job{number}.", signatures(ERROR)
        copy = replace(bullet, id="", project="/srv/bench", content=content)
        deltas.append(
            Delta("add", None, copy if number % 500 else replace(copy, triggers=triggers))
        )
    added = [delta.item for delta in apply(runtime, deltas, "user").deltas]
    rows = zip(added, itertools.cycle(embedded), strict=False)
    embeddings.keep(runtime.store, [(bullet.id, bullet.content, vector) for bullet, vector in rows])
    for number, bullet in enumerate(added[:GUARDS]):
        guards.add(runtime.store, bullet.id, [f"git push --option{number}"], False, change=0)
    publish(runtime)


def timed(command, sent=b""):
    """Wall and CPU milliseconds, and whether there was output."""
    used, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    output = subprocess.run(command, input=sent, stdout=subprocess.PIPE, check=True).stdout
    wall = time.perf_counter() - began
    return (
        wall * 1000,
        (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used) * 1000,
        bool(output),
    )


def compare(title, programs, runs):
    print(title)
    times = {name: [] for name in ("pass", "bare", *EVENTS)}
    for number in range(runs):
        times["pass"].append(timed([programs / "python", "-c", "pass"]))
        times["bare"].append(timed([programs / "python", "-c", "import json, socket"]))
        for name, event in EVENTS.items():
            sent = event(number) | {"cwd": "/srv/bench", "session_id": str(uuid.uuid4())}
            times[name].append(timed([programs / "sleeptime-hook"], json.dumps(sent).encode()))
    bare = np.median(times["bare"], axis=0)[0]
    for name, rows in times.items():
        wall, cpu, answered = np.array(rows).T
        print(
            f"  {name:14} median {np.median(wall):6.1f} ms ({np.median(wall) / bare:5.2f} x bare)  "
            f"p95 {np.quantile(wall, 0.95):6.1f}  CPU {np.median(cpu):6.1f}  "
            f"gave text {answered.mean():4.0%}"
        )


def keep_learning(logs, stop):
    """Read the logs, then learn them again under one project's name after another."""
    while not stop.is_set():
        wire.call("learn", {"paths": [str(logs)], "project": uuid.uuid4().hex})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bullets", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--lexicon", type=Path, help="a daemon's lexicon, to save making one")
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    options = parser.parse_args()
    table = np.load(options.lexicon) if options.lexicon else distil()
    with home(meaning=True) as folder:
        programs = install(folder)
        with startup.opened(settings.load()) as runtime:
            np.save(runtime.folder / LEXICON, table)
            fill(runtime, options.bullets, appworld(options.corpus))
        compare("daemon down", programs, max(3, options.runs // 6))
        with Daemon(programs):
            wire.call("recall", {"query": "warm up", "project": "/srv/bench"})
            compare("daemon idle", programs, options.runs)
            stop, logs = threading.Event(), options.corpus.resolve() / "runs"
            (job := threading.Thread(target=keep_learning, args=(logs, stop))).start()
            compare("daemon learning", programs, options.runs)
            stop.set()
            job.join()


if __name__ == "__main__":
    main()
