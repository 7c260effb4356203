"""Scores what is learned with no model from the corpus's field logs, against their answer keys.

    python bench/field.py [--show] [PROJECT...]

The keys and the labels in field-labels.json are model-labelled. `--show` prints the bullets.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from rig import CORPUS

LABELS = Path(__file__).with_name("field-labels.json")


def learn(project):
    """Every bullet that a project's logs give, in a home of its own."""
    with tempfile.TemporaryDirectory() as home:

        def sleeptime(*arguments):
            command = [sys.executable, "-m", "sleeptime.cli", *map(str, arguments)]
            env = {"HOME": home, "SLEEPTIME_HOME": home, "PATH": os.environ["PATH"]}
            return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout

        sleeptime("learn", CORPUS / "field" / project, "--project", project)
        return json.loads(sleeptime("list", "--all", "--json"))


def says(entry, texts):
    return any(re.search(entry["pattern"], text, re.IGNORECASE | re.DOTALL) for text in texts)


def score(project, show):
    key = json.loads((CORPUS / "field-keys" / f"{project}.json").read_text())
    labels = json.loads(LABELS.read_text())["labels"] if LABELS.exists() else {}
    bullets = learn(project)
    active, held = ([b["content"] for b in bullets if b["status"] == s] for s in ("active", "held"))
    if show:
        print(
            f"# {project}",
            *(f"active: {t}" for t in active),
            *(f"held: {t}" for t in held),
            sep="\n",
        )
    counts = Counter(
        active=len(active), held=len(held), never=sum(says(n, active) for n in key["never"])
    )
    counts.update(labels.get(digest(text), "unlabelled") for text in active)
    for lesson in key["lessons"]:
        found = says(lesson, active)
        counts.update(failures=lesson["failures"], covered=lesson["failures"] * found)
        if lesson["kind"] == "failure" and len(lesson["sessions"]) >= 3:
            counts.update(recurring=1, taught=int(found))
        if lesson["kind"] == "owner":
            counts.update(rules=1, offered=int(says(lesson, active + held)))
    return counts


def digest(text):
    """Labels are filed under a hash, since bullets quote the corpus."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def row(name, c):
    read = "/".join(str(c[label]) for label in ("valuable", "known", "junk", "wrong", "unlabelled"))
    ratios = [
        f"{c[a]}/{c[b]}"
        for a, b in (("covered", "failures"), ("taught", "recurring"), ("offered", "rules"))
    ]
    return "{:18}{:>9}{:>9}{:>7}{:>7}{:>7}{:>6}  {}".format(
        name, *ratios, c["never"], c["active"], c["held"], read
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*")
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    projects = options.projects or sorted(path.name for path in (CORPUS / "field").iterdir())
    scores = {project: score(project, options.show) for project in projects}
    print(
        "                   failures  lessons  rules  never active  held  valuable/known/junk/wrong/unread"
    )
    for name, counts in (*scores.items(), ("all", sum(scores.values(), Counter()))):
        print(row(name, counts))


if __name__ == "__main__":
    main()
