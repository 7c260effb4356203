"""How fast recall is, in the daemon and without it, and what it keeps in memory.

    python bench/recall_speed.py [SIZE...] [--lexicon FILE] [--corpus FOLDER]

Bullets are the AppWorld playbook's, spliced in pairs and given rare names, so that many match
every prompt. To save hours, each has the lexicon's vector for its first half, plus noise.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import threading
import time
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from recall import appworld, written
from rig import BIN, CORPUS, Daemon, apply, home

from sleeptime.client import wire
from sleeptime.daemon import settings
from sleeptime.daemon.publish.index_cache import LEXICON, indexes
from sleeptime.daemon.publish.publishing import publish
from sleeptime.daemon.runtime import Runtime
from sleeptime.jobs.recall.embedding import distil
from sleeptime.playbook.delta import Delta
from sleeptime.playbook.embeddings import DIMENSIONS, quantize
from sleeptime.store import embeddings

PROMPTS = [prompt for task in written("appworld")["task"] for prompt in task["tuning"]]


def fill(runtime, size, playbook):
    draw, project = random.Random(0), runtime.project("/srv/bench")

    def made(number):
        first, second = draw.sample(playbook, 2)
        content = f"{first.content[:170]} | {second.content[-170:]} See job{number // 4}."
        triggers = (f"error in job{number}",) if number % 3 == 0 else ()
        own = {"content": content, "triggers": triggers, "lesson": f"lesson-{number}"}
        return replace(first, id="", project=project, **own)

    change = apply(runtime, [Delta("add", None, made(number)) for number in range(size)], "user")
    added, embed = [delta.item for delta in change.deltas], cache(indexes(runtime).lexicon().embed)
    noise = np.random.default_rng(0).normal(0, 0.02, (size, DIMENSIONS))
    rows, _ = quantize(noise + [embed(each.content.split(" | ")[0]) for each in added])
    embeddings.keep(
        runtime.store,
        [(each.id, each.content, row.tobytes()) for each, row in zip(added, rows, strict=True)],
    )
    publish(runtime)
    return project


def timed(function, *arguments, **options):
    """Milliseconds on the clock and on a processor. They part ways when the machine is busy."""

    def clocks():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), time.thread_time() + sum(children[:2])])

    began = clocks()
    function(*arguments, **options)
    return (clocks() - began) * 1000


def say(what, times):
    (median, _), (high, busy) = np.quantile(times, [0.5, 0.95], axis=0)
    print(f"  {what:38}median {median:7.1f}  p95 {high:7.1f}  caller's CPU, p95 {busy:7.1f} ms")


def in_process(runtime, project):
    def ask(prompt):
        return indexes(runtime).index(project).relevant(prompt, 400, cap=True)

    say("loading and indexing", [timed(lambda: indexes(runtime).index(project).prepare())])
    index, long = indexes(runtime).index(project), "\n".join(PROMPTS * 8)[:100_000]
    print(f"  {np.mean([bool(ask(prompt)) for prompt in PROMPTS]):.0%} of the prompts get bullets")
    say("a prompt", [timed(ask, prompt) for prompt in PROMPTS * 3])
    say("a prompt of 10 sentences", [timed(ask, " ".join(PROMPTS[n : n + 10])) for n in range(99)])
    say("a 100 KB prompt", [timed(ask, long) for _ in range(30)])
    say("a look-up", [timed(ask, word) for word in ("playlist", "venmo card", "job7") * 30])
    say("essentials", [timed(index.essentials, 1500) for _ in range(100)])
    say("fixes", [timed(index.fixes, "error in job3", 400) for _ in range(100)])
    new = replace(index.essentials(1500)[0], id="", content="Quote the flux capacitor's name.")
    adding = threading.Thread(target=apply, args=(runtime, [Delta("add", None, new)], "user"))
    adding.start()
    times = []
    while adding.is_alive():
        times.append(timed(ask, random.choice(PROMPTS)))
        time.sleep(0.005)
    say("a prompt while a bullet is added", times)


def hook(prompt):
    event = {"hook_event_name": "UserPromptSubmit", "cwd": "/srv/bench", "prompt": prompt}
    event["session_id"] = str(time.time())  # within one session nothing is said twice
    done = subprocess.run([BIN / "sleeptime-hook"], input=json.dumps(event).encode(), stdout=-1)
    assert done.stdout


def in_daemon(project):
    def ask(prompt):
        return wire.call("recall", {"query": prompt, "project": project}, timeout=60)

    with Daemon() as daemon:
        ask("warm up")
        say("a prompt, over the daemon's socket", [timed(ask, prompt) for prompt in PROMPTS])
        time.sleep(70)  # it gives memory back after a minute's lull
        print(f"  the idle daemon's memory after that: {daemon.memory():.0f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000])
    parser.add_argument("--lexicon", type=Path, help="a daemon's lexicon, to save making one")
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    options = parser.parse_args()
    table = np.load(options.lexicon) if options.lexicon else distil()
    sys.setswitchinterval(0.0005)  # as in the daemon
    for size in options.sizes:
        print(f"{size:,} bullets")
        with home(meaning=True):
            with closing(Runtime(settings.load(), resident=True)) as runtime:
                np.save(runtime.folder / LEXICON, table)
                project = fill(runtime, size, appworld(options.corpus))
                in_process(runtime, project)
                waiting = embeddings.waiting(runtime.store, 9).items()
                embeddings.keep(runtime.store, [(*each, b"\1" * DIMENSIONS) for each in waiting])
            if size <= 10_000:  # With many more, the hook may reach its deadline first.
                say("the hook, with the daemon down", [timed(hook, PROMPTS[1]) for _ in range(5)])
            in_daemon(project)


if __name__ == "__main__":
    main()
