"""Which pairs `compact` merges, sets against each other or offers for review.

    python bench/merges.py PAIRS [--replies FOLDER]
    python bench/merges.py --playbook FILE

All texts of a pairs file go into one playbook. A line is `LABEL | advice | advice`, where LABEL is
same, conflict or compatible, or else `advice | its paraphrase | a near-opposite`.

With --replies it is scored again with a language model. Each request is written to
FOLDER/HASH.request.txt, and its reply is read from FOLDER/HASH.reply.txt. Run it once for the
requests, have a model answer them, and run it again for the score.
"""

import argparse
import hashlib
import sys
from collections import Counter, defaultdict
from pathlib import Path
from unittest.mock import patch

from rig import apply, home

from sleeptime.daemon import model, settings, startup
from sleeptime.daemon.api import perform
from sleeptime.jobs.model.completion import Reply
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.delta import Delta
from sleeptime.store import bullets, pairs

LABELS = ("same", "conflict", "compatible")
OUTCOMES = ("merged", "conflict", "review", "left", "unproposed")


def labelled(path):
    for line in path.read_text("utf-8").splitlines():
        if line.strip() and not line.startswith("#"):
            if len(parts := line.strip().split(" | ")) != 3:
                sys.exit(f'This line of {path} needs three parts, parted by " | ": {line}')
            first, second, third = parts
            if first in LABELS:
                yield first, second, third
            else:
                yield from [("same", first, second), ("near-opposite", first, third)]


def score(cases, **chosen):
    """Compact all the texts as one playbook, and return a report."""
    texts = list(dict.fromkeys(text for _, *pair in cases for text in pair))
    with home(**chosen), startup.opened(settings.load()) as runtime:
        runtime.workers.run = lambda function, *arguments, **_: function(*arguments)
        new = [Bullet("", "bench", "pitfalls", t, Status.ACTIVE, Author.IMPORT, t) for t in texts]
        added = apply(runtime, [Delta("add", None, bullet) for bullet in new], "import").deltas
        ids = {text: delta.item.id for text, delta in zip(texts, added, strict=True)}
        (done,) = perform(runtime, "compact", {"force": True}).projects
        after = bullets.by_id(runtime.store, ids.values())
        offered = set(pairs.doubtful(runtime.store))
        proposed = set(runtime.store.rows('SELECT "first", "second" FROM pairs'))
    root = {text: after[after[id].merged_into or id] for text, id in ids.items()}
    table, lines = defaultdict(Counter), []
    for label, a, b in cases:
        holds = (
            root[a] is root[b],
            root[b].id in root[a].conflicts,
            tuple(sorted((root[a].id, root[b].id))) in offered,
            tuple(sorted((ids[a], ids[b]))) in proposed,
            True,
        )
        outcome = OUTCOMES[holds.index(True)]
        table[label][outcome] += 1
        wrong = {"merged": label != "same", "conflict": label in ("same", "compatible")}
        if wrong.get(outcome):
            lines.append(f"WRONG, {outcome}: {a} | {b}")
    listed = {frozenset(pair) for _, *pair in cases}
    lines += [
        f"merged, though not a listed pair: {text} | {kept.content}"
        for text, kept in root.items()
        if text != kept.content and frozenset((text, kept.content)) not in listed
    ]
    rows = [("", OUTCOMES), *((k, [row[o] for o in OUTCOMES]) for k, row in table.items())]
    return "\n".join(
        [
            *(f"{name:14}" + "".join(f"{cell:>11}" for cell in cells) for name, cells in rows),
            f"{len(texts)} bullets, {len(proposed)} pairs proposed, {len(offered)} for review.",
            *lines,
            done.waiting,
        ]
    )


def replayed(cases, folder):
    folder.mkdir(parents=True, exist_ok=True)
    missing, sizes = [], []

    def answer(prompt, readable):
        text = f"=== system ===\n{prompt.system}\n\n=== user ===\n{prompt.user}\n"
        name = hashlib.sha256(text.encode()).hexdigest()[:12]
        (folder / f"{name}.request.txt").write_text(text, "utf-8")
        sizes.append(prompt.tokens)
        if (reply := folder / f"{name}.reply.txt").exists():
            if readable(said := reply.read_text("utf-8")):
                return Reply(said)
            print(f"{reply.name} is malformed, so its pairs count as distinct.")
        else:
            missing.append(reply.name)
        return Reply('{"verdicts": []}')

    def ask(_runtime, _role, prompts, readable):
        return [answer(prompt, readable) for prompt in prompts]

    with patch.object(model, "ask", ask):
        report = score(cases, model="openai/replayed")
    print(f"With a model: {len(sizes)} requests of {sum(sizes):,} tokens in all")
    print(f"No score until {folder} has: {' '.join(missing)}" if missing else report)


def playbook(path):
    with home(), startup.opened(settings.load()) as runtime:
        perform(runtime, "import", {"text": path.read_text("utf-8"), "project": "ace"})
        (done,) = perform(runtime, "compact", {}).projects
    copies = [step for step in done.steps if step.content in step.others.values()]
    print(
        f"{done.bullets_before} bullets and {done.tokens_before:,} tokens became "
        f"{done.bullets_after} and {done.tokens_after:,}; {done.conflicts} are in conflict, and "
        f"{done.doubtful} pairs are doubtful. {len(copies)} were exact copies. The other steps:"
    )
    for step in done.steps:
        if step not in copies:
            print(f"\n{step.action}: {step.content}", *step.others.values(), sep="\n   -> ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("pairs", type=Path, nargs="?")
    source.add_argument("--playbook", type=Path)
    parser.add_argument("--replies", type=Path)
    options = parser.parse_args()
    if options.playbook:
        playbook(options.playbook)
    else:
        cases = list(labelled(options.pairs))
        print("With no model", score(cases), sep="\n")
        if options.replies:
            replayed(cases, options.replies)
