"""Scores what is learned with no model from the corpus, against its answer keys.

    python bench/lessons.py [--show] [--speed] [PROJECT...]

The keys, and the labels in lesson-labels.json, are model-labelled. `--show` prints the bullets, and
`--speed` times one long session against one nine times as long. It exits 1 if a target is missed.
"""

import argparse
import gzip
import hashlib
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from rig import CORPUS

LABELS = Path(__file__).with_name("lesson-labels.json")
KINDS = ("valuable", "known", "junk", "wrong", "unread")
KEPT = {
    "django": [
        "EXACTLY ONE action",
        r"tests/runtests\.py",
        "`cat`.*too long",
        "`ls`.*too long",
        "mkdir reproduce_app",
        r"settings\.configure",
        "app_label",
        "PYTHONIOENCODING=utf-8",
        r"not `python3? -m django\.test`",
    ],
    "airline": ["does not add up", "certificate cannot", "gift card balance", "not enough seats"],
}
"""Patterns for the reference lessons of two benchmarks' runs, which must be learned too."""


def learn(logs, project):
    """The texts of the active and of the held bullets that some logs give, in a new home."""
    with tempfile.TemporaryDirectory() as home:

        def sleeptime(*arguments):
            command = [sys.executable, "-m", "sleeptime.cli", *map(str, arguments)]
            env = {"HOME": home, "SLEEPTIME_HOME": home, "PATH": os.environ["PATH"]}
            return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout

        sleeptime("learn", logs, "--project", project)
        if project == "django":
            sleeptime("feedback", CORPUS / "runs" / "django-outcomes.json")
        bullets = json.loads(sleeptime("list", "--all", "--json"))
    return [[b["content"] for b in bullets if b["status"] == each] for each in ("active", "held")]


def says(pattern, texts):
    return any(re.search(pattern, text, re.IGNORECASE | re.DOTALL) for text in texts)


def digest(text):
    """Labels are filed under a hash, since bullets quote the corpus."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def score(project, show):
    key = json.loads((CORPUS / "field-keys" / f"{project}.json").read_text())
    labels = json.loads(LABELS.read_text())
    active, held = learn(CORPUS / "field" / project, project)
    for status, texts in (("active", active), ("held", held)) if show else ():
        print(*(f"{project} {status} {digest(text)} {text}" for text in texts), sep="\n")
    counts = Counter(active=len(active), held=len(held))
    counts.update(never=sum(says(entry["pattern"], active) for entry in key["never"]))
    counts.update(labels.get(f"{project} {digest(text)}", "unread") for text in active)
    for lesson in key["lessons"]:
        found = says(lesson["pattern"], active)
        counts.update(failures=lesson["failures"], covered=lesson["failures"] * found)
        if lesson["kind"] == "failure" and len(lesson["sessions"]) >= 3:
            counts.update(recurring=1, taught=int(found))
        if lesson["kind"] == "owner":
            counts.update(rules=1, offered=int(says(lesson["pattern"], active + held)))
    return counts


def row(name, c):
    pairs = ("covered", "failures"), ("taught", "recurring"), ("offered", "rules")
    cells = [*(f"{c[a]}/{c[b]}" for a, b in pairs), c["never"], c["active"], c["held"]]
    read = "/".join(str(c[kind]) for kind in KINDS)
    return f"{name:18}{''.join(f'{cell:>9}' for cell in cells)}  {read}"


def cpu_for_one_session(megabytes):
    """Seconds of CPU for `learn` on a project's sessions, joined into one and repeated."""
    paths = sorted((CORPUS / "field" / "code-insights").glob("*.gz"))
    lines = [json.loads(line) for path in paths for line in gzip.open(path, "rt")]  # noqa: SIM115
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as log:
        number = 0
        while log.tell() < megabytes * 1e6:
            record = lines[number % len(lines)] | {"sessionId": "long", "uuid": str(number)}
            print(json.dumps(record).replace("toolu_", f"t{number // len(lines)}_"), file=log)
            number += 1
        log.flush()
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        learn(log.name, "long")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*")
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    projects = options.projects or sorted(path.name for path in (CORPUS / "field").iterdir())
    scores = {project: score(project, options.show) for project in projects}
    total = sum(scores.values(), Counter())
    heads = ("failures", "lessons", "rules", "never", "active", "held")
    print(" " * 18 + "".join(f"{head:>9}" for head in heads) + "  " + "/".join(KINDS))
    for name, counts in (*scores.items(), ("all", total)):
        print(row(name, counts))
    lost = []
    for name, patterns in {} if options.projects else KEPT.items():
        active, _ = learn(CORPUS / "runs" / name, name)
        lost += (missed := [pattern for pattern in patterns if not says(pattern, active)])
        print(f"{name}: {len(patterns) - len(missed)} of {len(patterns)} lessons", *missed)
    if options.speed:
        small, large = cpu_for_one_session(11), cpu_for_one_session(99)
        print(f"One session of 99 MB takes {large / small:.1f} times the CPU of one of 11 MB.")
    met = {
        "failures": total["covered"] >= 0.75 * total["failures"],
        "lessons": 36 * total["taught"] >= 26 * total["recurring"] and not lost,
        "rules": 2 * total["offered"] >= total["rules"],
        "size": all(each["active"] <= 25 and each["held"] <= 15 for each in scores.values()),
        "never": not total["never"],
        "wrong": not total["wrong"],
        "junk": 20 * total["junk"] <= total["active"],
        "valuable": 2 * total["valuable"] >= total["active"],
    }
    print("Targets missed:", *[name for name in met if not met[name]] or ["none"])
    return all(met.values())


if __name__ == "__main__":
    sys.exit(not main())
