"""Scores what the product learns from the field logs with a capable model's recorded replies.

    python bench/model_lessons.py [--show] [--old PROGRAM] [PROJECT...]

The real product runs against a server that replays REPLIES/KEY.reply.txt, where KEY is a hash of
the request. A request with no reply is written to REPLIES/unanswered/PROJECT/KEY.request.txt, and
its project gets no score. Have a model that sees nothing else answer it, and run again: first come
the Reflector's requests, then the Curator's. The Reflector gets one round. The answer keys are
model-labelled.

`--old` names another release's `sleeptime`, to compare bytes with. Its Reflector is told that there
are no lessons, so its Curator costs nothing and the comparison favours it.
"""

import argparse
import json
import re
import sys
from collections import Counter
from hashlib import sha256
from pathlib import Path

from lessons import says
from model_runs import CORPUS, PROGRAM, ModelServer, curating, product


def key(request):
    return sha256(f"{request.system}\0{request.user}".encode()).hexdigest()[:16]


def nothing(request):
    ids = re.findall(r"^P\d+", request.user, re.MULTILINE)
    return {"deltas": [{"op": "drop", "proposals": ids}]} if curating(request) else {"lessons": []}


def learn(project, script, program=PROGRAM):
    """The requests that a project's logs cause, and the bullets that come of them."""
    with ModelServer(script) as server, product(server, program, reflector_rounds=1) as run:
        state = run("learn", CORPUS / "field" / project, "--project", project, "--yes")["model"]
        for problem in state["problems"]:
            print(f"{project}: {problem}", file=sys.stderr)
        return server.requests, run("list", "--all")


def score(project, options):
    def reply(request):
        return options.replies / f"{key(request)}.reply.txt"

    requests, bullets = learn(
        project, lambda r: reply(r).read_text("utf-8") if reply(r).exists() else nothing(r)
    )
    counts = Counter(calls=len(requests), bytes=sum(request.size for request in requests))
    if options.old:
        counts["old bytes"] = sum(r.size for r in learn(project, nothing, options.old)[0])
    missing = [request for request in requests if not reply(request).exists()]
    # The Curator's requests depend on all of the Reflector's replies.
    missing = [request for request in missing if not curating(request)] or missing
    folder = options.replies / "unanswered" / project
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("*.request.txt"):
        stale.unlink()
    for request in missing:
        text = f"=== system ===\n{request.system}\n\n=== user ===\n{request.user}\n"
        (folder / f"{key(request)}.request.txt").write_text(text, "utf-8")
    if missing:
        return counts + Counter(unanswered=len(missing))
    answers = json.loads((CORPUS / "field-keys" / f"{project}.json").read_text("utf-8"))
    active = [bullet["content"] for bullet in bullets if bullet["status"] == "active"]
    missed = [each for each in answers["lessons"] if not says(each["pattern"], active)]
    never = [each for each in answers["never"] if says(each["pattern"], active)]
    if options.show:
        for b in bullets:
            print(project, b["status"], b["author"], b["content"], f"[{b['reason']}]")
        for label, entries in (("missed", missed), ("never", never)):
            print(*(f"{project} {label} {each['pattern']}" for each in entries), sep="\n")
    counts.update(bullet["status"] for bullet in bullets)
    keyed = len(answers["lessons"])
    return counts + Counter(keyed=keyed, found=keyed - len(missed), never=len(never))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("projects", nargs="*")
    parser.add_argument("--replies", type=Path, default=CORPUS.parent / "replies")
    parser.add_argument("--old", type=Path, metavar="PROGRAM")
    parser.add_argument("--show", action="store_true", help="print the bullets and the misses")
    options = parser.parse_args()
    projects = options.projects or sorted(path.name for path in (CORPUS / "field").iterdir())
    scores = {project: score(project, options) for project in projects}
    total = sum(scores.values(), Counter())
    heads = ["found", "keyed", "never", "active", "candidate", "held", "calls", "bytes"]
    heads += ["old bytes", "unanswered"]
    print(" " * 18 + "".join(f"{head:>11}" for head in heads))
    for name, counts in (*scores.items(), ("all", total)):
        print(f"{name:18}" + "".join(f"{counts[head]:>11,}" for head in heads))
    if total["unanswered"]:
        sys.exit(f"No score: answer the requests in {options.replies / 'unanswered'}.")
    found = total["found"] / total["keyed"]
    held = total["held"] / (total["active"] + total["candidate"] + total["held"])
    volume = total["bytes"] / total["old bytes"] if options.old else 0
    print(f"Keyed lessons active: {found:.0%}. Bullets held: {held:.1%}.")
    if options.old:
        print(f"Request bytes: {volume:.0%} of the other release's.")
    sys.exit(found < 0.7 or total["never"] > 0 or held > 0.05 or volume > 0.7)


if __name__ == "__main__":
    main()
