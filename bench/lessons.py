"""Score the bullets that the built-in Reflector learns from the corpus's three run sets.

    python bench/lessons.py [CORPUS]

lessons.json holds a model's reading of each active bullet: whether it is correct and useful, and
which entries of the corpus's reference-lessons.json and junk.json it says, by position. A label
belongs to one exact wording. A bullet without a label is listed, and counts against us.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent
SETS = ("coding", "django", "airline")


def learn(corpus):
    """Every bullet that the run sets give, in a home of its own and with no model."""
    with tempfile.TemporaryDirectory() as home:

        def sleeptime(*arguments):
            command = [sys.executable, "-m", "sleeptime.cli", *map(str, arguments)]
            env = {"HOME": home, "SLEEPTIME_HOME": home, "PATH": os.environ["PATH"]}
            return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout

        for name in SETS:
            sleeptime("learn", corpus / "runs" / name, "--project", name)
        sleeptime("feedback", corpus / "runs" / "django-outcomes.json")
        return json.loads(sleeptime("list", "--all", "--json"))


def main(corpus):
    references = json.loads((corpus / "reference-lessons.json").read_text())
    wanted = {place: each for place, each in enumerate(references) if not each["needs_model"]}
    labels = json.loads((HERE / "lessons.json").read_text())["bullets"]
    bullets = learn(corpus)
    active = [bullet["content"] for bullet in bullets if bullet["status"] == "active"]
    read = [labels[content] for content in active if content in labels]
    useful = sum(label["useful"] for label in read)
    junk = sum("junk" in label for label in read)

    # A reference lesson that takes two bullets to say needs both.
    needed = Counter(label.get("reference") for label in labels.values())
    said = Counter(label.get("reference") for label in read)
    found = {place for place in wanted if 0 < needed[place] == said[place]}

    for place, each in wanted.items():
        if place not in found:
            print(f"not active: {each['lesson']}")
    for content in active:
        if content not in labels:
            print(f"unlabelled: {content}")
        elif not labels[content]["useful"]:
            print(f"not useful: {content}")
    print(f"\nBullets by status: {dict(Counter(bullet['status'] for bullet in bullets))}")
    for name in SETS:
        places = {place for place, each in wanted.items() if each["set"] == name}
        print(f"Reference lessons active, {name}: {len(places & found)} of {len(places)}")
    print(f"Reference lessons active: {len(found)} of {len(wanted)} (target 22)")
    print(f"Junk active: {junk} (target 0); unlabelled: {len(active) - len(read)}")
    share = useful / max(len(active), 1)
    print(
        f"Correct and useful, model-labelled: {useful} of {len(active)}, {share:.0%} (target 90%)"
    )
    return len(found) >= 22 and not junk and len(read) == len(active) and share >= 0.9


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else HERE.parents[1] / "shared" / "corpus"
    sys.exit(not main(folder.resolve()))
