"""How long `sleeptime compact` takes to refine 100 new bullets into a large playbook.

    python bench/refine.py [SIZE...]

The new bullets are paraphrases and near-opposites of 65 old ones, so each needs judging. The other
old bullets are filler. Their vectors are seeded at random and marked as compared, as if an earlier
run had embedded them: the search costs the same, and the set-up does not take minutes.
The time is that of the whole command in a fresh process, with both models loading from disk.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from rig import apply

from sleeptime.daemon import startup
from sleeptime.daemon.settings import Settings
from sleeptime.jobs.embeddings import DIMENSIONS
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.delta import Delta
from sleeptime.store import compared, embeddings

LINES = (Path(__file__).parent / "pairs/tuning.txt").read_text("utf-8").splitlines()
ROWS = [line.split(" | ") for line in LINES if not line.startswith("#")][1::2]
FILLER = "When `job{0}` fails with E{0}, clear var/cache/{0} and run it again with `--fresh`."


def add(runtime, texts):
    new = [Bullet("", "big", "pitfalls", t, Status.ACTIVE, Author.IMPORT, t) for t in texts]
    return [d.after for d in apply(runtime, [Delta("add", None, b) for b in new], "import").deltas]


def seed(size):
    with startup.opened(Settings()) as runtime:
        filler = add(runtime, map(FILLER.format, range(size - len(ROWS))))
        vectors = np.random.default_rng(0).integers(-127, 128, (len(filler), DIMENSIONS), np.int8)
        embeddings.keep(
            runtime.store,
            [(b.id, b.content, row.tobytes()) for b, row in zip(filler, vectors, strict=True)],
        )
        old = filler + add(runtime, [row[0] for row in ROWS])
        compared.mark(runtime.store, [bullet.id for bullet in old])
        add(runtime, [row[1] for row in ROWS[:50]] + [row[2] for row in ROWS[-50:]])


def compact():
    command = [Path(sys.executable).parent / "sleeptime", "compact", "--json"]
    began = time.perf_counter()
    (done,) = json.loads(subprocess.check_output(command))["projects"]
    assert not done["waiting"], done["waiting"]
    return time.perf_counter() - began, dict(Counter(step["action"] for step in done["steps"]))


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (10_000, 100_000)):
        with tempfile.TemporaryDirectory() as home:
            os.environ["SLEEPTIME_HOME"] = home
            seed(size)
            (seconds, steps), (again, _) = compact(), compact()
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10
            print(f"{size:,}: {seconds:.1f} s, {steps}, {peak} MiB; again: {again:.1f} s")
