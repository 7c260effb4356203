"""Which pairs refining merges or sets against each other, and what it does to ACE's playbook.

    python bench/merges.py [--tuning] [--playbook FILE]

The pairs in bench/pairs are model-written. Without --tuning only the held-out ones are used.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from sleeptime.daemon import startup
from sleeptime.daemon.api import perform
from sleeptime.daemon.settings import Settings
from sleeptime.jobs.compact.judge import judge
from sleeptime.jobs.compact.neighbours import RELATED
from sleeptime.jobs.compact.plan import Relation
from sleeptime.jobs.embeddings import embed

HERE = Path(__file__).parent
APPWORLD = HERE / "../../shared/corpus/playbooks/appworld_online_trained_playbook.txt"
ACE = 0.90


def rows(name):
    lines = (HERE / "pairs" / f"{name}.txt").read_text("utf-8").splitlines()
    return [line.split(" | ") for line in lines if not line.startswith("#")]


def labelled(label, half):
    return zip(*(pair for kind, *pair in rows(f"conflicts-{half}") if kind == label), strict=True)


def pairs(half):
    advice, paraphrases, opposites = zip(*rows(half), strict=True)
    kinds = {
        "paraphrases": (advice, paraphrases),
        "near-opposites": (advice, opposites),
        "reworded near-opposites": (paraphrases, opposites),
        "contradictions": labelled("conflict", half),
        "compatible look-alikes": labelled("compatible", half),
    }
    print(f"{'':24}{'pairs':>7}{'merged':>8}{'conflicts':>11}{'cosine 0.90 merges':>20}")
    wrong = []
    for kind, (firsts, seconds) in kinds.items():
        cosines = np.sum(embed(firsts) * embed(seconds), axis=1)
        near = [(a, b) for a, b, c in zip(firsts, seconds, cosines, strict=True) if c >= RELATED]
        found = dict(zip(near, judge(near), strict=True))
        conflicts = [pair for pair in found if found[pair] is Relation.OPPOSITE]
        merged = [p for p in found if found[p] not in (Relation.OPPOSITE, Relation.DISTINCT)]
        ace = np.sum(cosines >= ACE)
        print(f"{kind:24}{len(firsts):7}{len(merged):8}{len(conflicts):11}{ace:20}")
        wrong += conflicts if kind in ("paraphrases", "compatible look-alikes") else merged
    for first, second in wrong:
        print(f"wrong: {first} | {second}")


def playbook(path):
    with tempfile.TemporaryDirectory() as home:
        os.environ["SLEEPTIME_HOME"] = home
        with startup.opened(Settings()) as runtime:
            perform(runtime, "import", {"text": path.read_text("utf-8"), "project": "ace"})
            (done,) = perform(runtime, "compact", {}).projects
    copies = [step for step in done.steps if step.content in step.others.values()]
    print(
        f"\n{done.bullets_before} bullets and {done.tokens_before:,} tokens became "
        f"{done.bullets_after} and {done.tokens_after:,}; {done.conflicts} are in conflict. "
        f"{len(copies)} were exact copies. The other steps:"
    )
    for step in done.steps:
        if step not in copies:
            print(f"\n{step.action}: {step.content}", *step.others.values(), sep="\n   -> ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--playbook", type=Path, default=APPWORLD)
    options = parser.parse_args()
    pairs("tuning" if options.tuning else "held-out")
    if options.playbook.exists():
        playbook(options.playbook)
