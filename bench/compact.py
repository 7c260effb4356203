"""What compaction and embedding cost in a large playbook.

    python bench/compact.py new [SIZE...]
    python bench/compact.py crowd [SIZE...]
    python bench/compact.py first [SIZE...]

`new` times `sleeptime compact` on 100 new bullets, in a fresh process that loads both models.
They are paraphrases and near-opposites of 65 old ones, so each needs judging. The other old
bullets are filler. Their vectors are seeded at random and marked as compared, as if an earlier
run had embedded them: the search costs the same, and the set-up does not take minutes.

`crowd` imports similar bullets into a new daemon, and follows it and its workers until all are
embedded and compared. `first` is the first `sleeptime embed`, which also makes the lexicon.
"""

import argparse
import json
import os
import resource
import subprocess
import time
from collections import Counter
from itertools import islice, permutations, starmap
from pathlib import Path

import numpy as np
from rig import BIN, Daemon, apply, home

from sleeptime.daemon import settings, startup
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.delta import Delta
from sleeptime.playbook.embeddings import DIMENSIONS
from sleeptime.store import compared, embeddings

LINES = (Path(__file__).parent / "pairs/tuning.txt").read_text("utf-8").splitlines()
ROWS = [line.split(" | ") for line in LINES if not line.startswith("#")][1::2]
FILLER = "When `job{0}` fails with E{0}, clear var/cache/{0} and run it again with `--fresh`."
WORDY = "After a change to the {} service, check the {} report and tell the {} team."
THINGS = """billing search login checkout email export invoice profile upload payment catalog
shipping audit backup pricing review support inventory calendar chat refund survey"""


def add(runtime, texts):
    new = [Bullet("", "big", "pitfalls", t, Status.ACTIVE, Author.IMPORT, t) for t in texts]
    return [d.after for d in apply(runtime, [Delta("add", None, b) for b in new], "import").deltas]


def seed(size):
    with startup.opened(settings.load()) as runtime:
        filler = add(runtime, map(FILLER.format, range(size - len(ROWS))))
        vectors = np.random.default_rng(0).integers(-127, 128, (len(filler), DIMENSIONS), np.int8)
        embeddings.keep(
            runtime.store,
            [(b.id, b.content, row.tobytes()) for b, row in zip(filler, vectors, strict=True)],
        )
        old = filler + add(runtime, [row[0] for row in ROWS])
        compared.mark(runtime.store, [bullet.id for bullet in old])
        add(runtime, [row[1] for row in ROWS[:50]] + [row[2] for row in ROWS[-50:]])


def sleeptime(*words, **options):
    command = [BIN / "sleeptime", *words, "--json"]
    return json.loads(subprocess.check_output(command, text=True, **options))


def compact():
    began = time.perf_counter()
    (done,) = sleeptime("compact")["projects"]
    assert not done["waiting"], done["waiting"]
    return time.perf_counter() - began, dict(Counter(step["action"] for step in done["steps"]))


def new(size):
    with home():
        seed(size)
        (seconds, steps), (again, _) = compact(), compact()
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10
    print(f"{size:,}: {seconds:.1f} s, {steps}, {peak} MiB; again: {again:.1f} s")


def crowd(size):
    """Half differ only in a number, and half in a few words."""
    texts = [FILLER.format(n) for n in range(size // 2)]
    texts += islice(starmap(WORDY.format, permutations(THINGS.split(), 3)), size - len(texts))
    with home(meaning=True, refine="lazy", refine_tokens=1), Daemon() as daemon:
        began, peak = time.perf_counter(), 0
        sleeptime("import", "-", "-p", "big", input="".join(f"- {text}\n" for text in texts))
        while not finished():
            for _ in range(50):
                peak = max(peak, daemon.memory())
                time.sleep(0.1)
        print(
            f"{size:,}: {time.perf_counter() - began:.0f} s, {daemon.cpu():.0f} s of CPU, at most "
            f"{peak:,.0f} MiB in all processes"
        )


def first(size):
    with home(meaning=True):
        sleeptime("import", "-", "-p", "big", input="".join(f"- {r[0]}\n" for r in ROWS[:size]))
        before = sum(os.times()[2:4])
        done = sleeptime("embed")["embedded"]
        print(f"{done} bullets: {sum(os.times()[2:4]) - before:.1f} s of CPU")


def finished():
    jobs = sleeptime("status")["jobs"]
    assert not any(job["problem"] for job in jobs.values()), jobs
    return {"meaning", "refine"} <= jobs.keys()


if __name__ == "__main__":
    parts = {"new": (new, (10_000, 100_000)), "crowd": (crowd, (10_000,)), "first": (first, (17,))}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("sizes", type=int, nargs="*")
    options = parser.parse_args()
    part, usual = parts[options.part]
    for size in options.sizes or usual:
        part(size)
