"""Which reference lessons the product learns from a capable model's recorded replies.

    python bench/model_lessons.py [--unanswered FOLDER]

The real product runs against a server that replays bench/replies/KEY.txt, where KEY is a hash of
the request. The replies are model-written, by models that saw nothing but the request.

A request with no reply is written to FOLDER/KEY.txt. Record its reply and run again: reflections
come first, then their second rounds, then curation. Once none is left, FOLDER/bullets.json lists
the bullets to match. bench/replies/matches.json holds the matches, which are model-labelled:

    [{"reference": its place in reference-lessons.json, from 0, "bullets": [exact text, ...]}]
"""

import argparse
import json
import re
import sys
from hashlib import sha256
from pathlib import Path

from model_runs import CORPUS, SETS, ModelServer, curating, learned, product

REPLIES = Path(__file__).with_name("replies")
TARGET = 12


def key(request):
    return sha256(f"{request.system}\0{request.user}".encode()).hexdigest()[:16]


def replay(request):
    if (file := REPLIES / f"{key(request)}.txt").exists():
        return file.read_text("utf-8")
    # A stand-in lets the run go on to its other requests. No score is given for such a run.
    ids = re.findall(r"^P\d+", request.user, re.MULTILINE)
    return {"deltas": [{"op": "drop", "proposals": ids}]} if curating(request) else {"lessons": []}


def due(requests):
    """The unanswered requests. The Curator's wait, since they depend on all the reflections."""
    missing = [request for request in requests if not (REPLIES / f"{key(request)}.txt").exists()]
    return [request for request in missing if not curating(request)] or missing


def score(corpus, bullets):
    references = json.loads((corpus / "reference-lessons.json").read_text("utf-8"))
    file = REPLIES / "matches.json"
    if not file.exists():
        sys.exit(f"Every request has its reply. {file} is still to be labelled.")
    matches = {each["reference"]: each["bullets"] for each in json.loads(file.read_text("utf-8"))}
    usable = {
        (b["project"], b["content"]) for b in bullets if b["status"] in ("active", "candidate")
    }
    found = []
    for place, reference in enumerate(references):
        if reference["needs_model"]:
            found.append(any((reference["set"], text) in usable for text in matches.get(place, ())))
            print(f"{'found ' if found[-1] else 'missed'} {place:2} {reference['lesson'][:88]}")
    print(f"{sum(found)} of {len(found)} reference lessons that need a model (model-labelled)")
    return sum(found)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--unanswered", type=Path, metavar="FOLDER")
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    options, bullets, files, used = parser.parse_args(), [], {}, set()
    for name in SETS:
        with ModelServer(replay) as server, product(server) as run:
            state = learned(run, options.corpus, name)["model"]
            written = [bullet for bullet in run("list", "--all") if bullet["author"] == "model"]
        bullets += written
        used |= set(map(key, server.requests))
        missing = due(server.requests)
        files |= {f"{key(r)}.txt": f"SYSTEM\n{r.system}\nUSER\n{r.user}\n" for r in missing}
        counts = [
            f"{sum(b['status'] == s for b in written)} {s}" for s in ("active", "candidate", "held")
        ]
        size = sum(request.size for request in server.requests)
        print(
            f"{name}: {len(server.requests)} calls, {size:,} bytes, {len(missing)} to answer;",
            end=" ",
        )
        print(f"the model's bullets: {', '.join(counts)}.", *state["problems"])
    if unused := sorted({file.stem for file in REPLIES.glob("*.txt")} - used):
        print(f"Replies that no request asked for: {' '.join(unused)}")
    if options.unanswered:
        fields = ("project", "status", "content", "reason")
        listing = json.dumps([{name: b[name] for name in fields} for b in bullets], indent=1)
        options.unanswered.mkdir(parents=True, exist_ok=True)
        for name, text in (files or {"bullets.json": listing}).items():
            (options.unanswered / name).write_text(text, "utf-8")
    if files:
        sys.exit(f"No score: {len(files)} requests have no recorded reply.")
    sys.exit(score(options.corpus, bullets) < TARGET)


if __name__ == "__main__":
    main()
