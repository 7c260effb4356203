"""How well recall finds the right bullets, and how often it keeps quiet.

    python bench/recall.py [--tuning] [--lexicon FILE] [--corpus FOLDER]

The prompts in bench/prompts are model-written and model-labelled. Without --tuning only the
held-out ones are used.
"""

import argparse
import random
import re
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from sleeptime.adapters.tailer.reader import read_all
from sleeptime.jobs.embeddings import embed
from sleeptime.jobs.recall.embedding import distil
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.embeddings import Lexicon, quantize
from sleeptime.playbook.recall import Index
from sleeptime.playbook.trace import Kind
from sleeptime.playbook.words import as_term, words

HERE = Path(__file__).parent
CORPUS = HERE / "../../shared/corpus"
AMPLE = 10**6


def written(name):
    return tomllib.loads((HERE / "prompts" / f"{name}.toml").read_text("utf-8"))


def bullet(number, content):
    return Bullet(f"st-{number:05}", "bench", "strategies", content, Status.ACTIVE, Author.IMPORT)


def appworld(corpus):
    path = corpus / "playbooks/appworld_online_trained_playbook.txt"
    lines = re.findall(r"^\[\w+-(\d+)\] (.*)", path.read_text("utf-8"), re.M)
    return [bullet(int(number), content) for number, content in lines]


@cache
def vector(text):
    return embed([text])[0]


def ranking(bullets, scores):
    return [bullets[row] for row in np.argsort(-scores, kind="stable")]


def bm25(bullets):
    """Okapi BM25 (k1 1.2, b 0.75), with our stemming and stop words."""
    counts = [Counter(filter(None, map(as_term, words(each.content)))) for each in bullets]
    lengths = np.array([count.total() for count in counts])
    damping = 1.2 * (0.25 + 0.75 * lengths / lengths.mean())

    def search(query):
        scores = np.zeros(len(bullets))
        for term in set(map(as_term, words(query))):
            times = np.array([count[term] for count in counts])
            rarity = np.log((len(bullets) + 1) / (np.count_nonzero(times) + 0.5))
            scores += rarity * times * 2.2 / (times + damping)
        return ranking(bullets, scores)

    return search


def model(bullets):
    vectors = np.array([vector(each.content) for each in bullets])
    return lambda query: ranking(bullets, vectors @ vector(query))


def ours(bullets, lexicon=None):
    rows = quantize(np.array([vector(each.content) for each in bullets]))[0]
    vectors = {each.id: row.tobytes() for each, row in zip(bullets, rows, strict=True)}
    index = Index(bullets, vectors, lambda: lexicon)
    return lambda query: index.relevant(query, AMPLE)


def recalls(search, cases):
    """For each prompt, its bullets among the first five, over the most that five could hold."""
    return np.array(
        [
            sum(int(each.id[3:]) in wanted for each in search(prompt)[:5]) / min(5, len(wanted))
            for prompt, wanted in cases
        ]
    )


def quiet(search, prompts):
    return np.mean([not search(prompt) for prompt in prompts])


def large(bullets, methods, half, unrelated):
    tasks = written("appworld")["task"]
    cases = [(prompt, set(task["bullets"])) for task in tasks for prompt in task[half]]
    print(f"{len(bullets)} bullets, {len(cases)} task prompts, {len(unrelated)} unrelated prompts")
    print(f"{'':24}recall@5  of the model's (95% interval)  unrelated get nothing")
    best = recalls(model(bullets), cases)
    # A task's prompts are not independent, so whole tasks are resampled.
    draws = np.random.default_rng(0).integers(len(tasks), size=(2000, len(tasks)))
    for name, method in {"BM25": bm25, "all-MiniLM-L6-v2": model, **methods}.items():
        search = method(bullets)
        found = recalls(search, cases)
        own, its = (each.reshape(len(tasks), -1).sum(1)[draws].sum(1) for each in (found, best))
        low, high = np.quantile(own / its, [0.025, 0.975])
        share = f"{found.mean() / best.mean():.0%} ({low:.0%} to {high:.0%})"
        print(f"{name:24}{found.mean():<10.3f}{share:31}{quiet(search, unrelated):.0%}")


def foreign(bullets, methods, half, runs):
    print(
        "\nReal prompts from other work that get nothing. They are unlabelled: some may be related"
    )
    for name in ("django", "coding"):
        logs = [path for path in (runs / name).rglob("*") if path.is_file()]
        events = (event for log in logs for part in read_all(log) for event in part.events)
        prompts = sorted({event.text for event in events if event.kind is Kind.USER})
        prompts = prompts[half == "held_out" :: 2]
        shares = [f"{how} {quiet(way(bullets), prompts):.0%}" for how, way in methods.items()]
        print(f"{len(prompts)} from {name}:", "; ".join(shares))


def small(methods, half, unrelated):
    entries = written("small")["bullet"]
    bullets = [bullet(number, entry["content"]) for number, entry in enumerate(entries)]
    print(f"\nSmall playbooks, drawn around each of {len(bullets)} bullets")
    print(f"{'':24}bullets  prompt finds it  look-up finds it  unrelated get nothing")
    for name, method in methods.items():
        for size in (3, 10, 30):
            draw, rows = random.Random(size), []
            for wanted, entry in zip(bullets, entries, strict=True):
                others = draw.sample([each for each in bullets if each != wanted], size - 1)
                search = method([wanted, *others])
                found = np.mean([wanted in search(prompt)[:5] for prompt in entry[half]])
                rows.append(
                    (found, wanted in search(entry["lookup"])[:5], quiet(search, unrelated))
                )
            found, looked_up, silent = np.mean(rows, axis=0)
            print(f"{name:24}{size:<9}{found:<17.0%}{looked_up:<18.0%}{silent:.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tuning", action="store_true", help="use the prompts that may be tuned to"
    )
    parser.add_argument("--lexicon", type=Path, help="a daemon's lexicon, to save making one")
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    options = parser.parse_args()
    half = "tuning" if options.tuning else "held_out"
    table = np.load(options.lexicon) if options.lexicon else distil()
    lexicon = Lexicon(table["piece"], table.take)
    methods = {"sleeptime": lambda bullets: ours(bullets, lexicon), "sleeptime, words only": ours}
    unrelated = [prompt for kind in written("unrelated").values() for prompt in kind[half]]
    large(appworld(options.corpus), methods, half, unrelated)
    foreign(appworld(options.corpus), methods, half, options.corpus / "runs")
    small(methods, half, unrelated)


if __name__ == "__main__":
    main()
