"""How long each page of the dashboard takes in Chromium, with the daemon up.

    python bench/dashboard.py [--bullets 100000] [--rounds 15] [--home FOLDER]

The store is made up: nine tenths of the bullets are in one project, and there are two sightings,
a vote and a failed call for each bullet, and a session for every ten. `--home` keeps it for the
next run. A page is timed from the change of address until it is in the document and laid out.
A page's report fills in later, and has a row of its own.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from sleeptime.daemon import settings, startup
from sleeptime.daemon.publish.publishing import publish
from sleeptime.playbook.bullet import Author, Bullet, Section, Status
from sleeptime.playbook.delta import Delta
from sleeptime.playbook.evidence import Evidence, FailedCall, Verdict, Vote
from sleeptime.store import journal, sessions, trends

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "rigs"))
from browser import chromium, serving
from product import BIN, answers, ask, eventually

PAGES = {
    "overview": "",
    "overview, a small project": "?project=small-10",
    "playbook": "playbook",
    "playbook, a late page": "playbook?from={late}",
    "playbook, filtered": "playbook?project=big&status=active&section=pitfalls&order=changed",
    "playbook, searched": "playbook?query=Deploy+cache",
    "a bullet": "bullet?id=7",
    "review": "review",
    "guards": "guards",
    "team": "team",
    "context, with a prompt": "context?project=big",
    "compact": "compact",
}
WORDS = "run test build deploy cache lint schema migrate flag before after never always the with"
TIMED = """async (address) => {
    const main = document.querySelector("main"), began = performance.now();
    await new Promise((drawn) => {
        new MutationObserver(drawn).observe(main, { childList: true });
        location.hash = address;
    });
    main.offsetHeight;
    return [performance.now() - began, main.querySelector(".problem")?.textContent];
}"""


def fill(runtime, size):
    draw, store, now = random.Random(0), runtime.store, time.time()
    words = WORDS.split() + [f"tool{n}" for n in range(2000)]
    weights = [100] * len(WORDS.split()) + [1] * 2000
    statuses = draw.choices(list(Status), [20, 2, 70, 8], k=size)
    runs = [f"session-{n}" for n in range(size // 10)]

    def text():
        return " ".join(draw.choices(words, weights, k=25)).capitalize()

    def project(n):
        return "big" if n % 10 else f"small-{n % 490}"

    def past():
        return now - draw.random() * 365 * 86400

    def bullet(n):
        section = draw.choice(list(Section))
        made = Bullet("", project(n), section, text(), statuses[n], Author.BUILTIN, f"lesson-{n}")
        return replace(made, conflicts=(f"st-{n + 2:05}",)) if n % 500 == 1 else made

    for start in range(0, size, 1000):
        new = [Delta("add", None, bullet(n)) for n in range(start, min(start + 1000, size))]
        added = [delta.item for delta in journal.apply(store, new, "curator").deltas]
        gone = [Delta("retire", b, replace(b, status=Status.RETIRED)) for b in added[-20:]]
        journal.apply(store, gone, "refine")
    made = [sessions.StoredSession(id, project=project(n), origin=id) for n, id in enumerate(runs)]
    sessions.put_sessions(store, [replace(s, events=9, reflected=9, calls=4) for s in made])
    sightings = (
        Evidence(f"lesson-{n // 2}", draw.choice(runs), (1, 2), Author.BUILTIN, "fix", quote=text())
        for n in range(2 * size)
    )
    store.append("evidence", sightings)
    verdicts = draw.choices(list(Verdict), [80, 17, 1, 2], k=size)
    voted = [f"st-{draw.randint(1, size // 20):05}" for _ in range(size)]
    votes = (
        Vote(id, draw.choice(runs), verdict, Author.BUILTIN, at=past())
        for id, verdict in zip(voted, verdicts, strict=True)
    )
    store.append("votes", votes)
    failed = [FailedCall(draw.choice(runs), n, f"error {n % 5000}", past()) for n in range(size)]
    trends.add_failures(store, failed)
    publish(runtime)


def measure(page, size, rounds):
    page.wait_for_selector("main:not([aria-busy])")
    prompt = ask("browse", project="big", status="active", offset=size // 4)["bullets"][0][
        "content"
    ]
    times = {name: [] for name in PAGES}
    for _ in range(rounds + 1):
        for name, address in reversed(PAGES.items()):
            took, problem = page.evaluate(TIMED, "#/" + address.format(late=size * 9 // 10))
            assert not problem, problem
            times[name].append(took)
            if name.startswith(("overview", "guards")):
                began = time.monotonic()
                page.wait_for_selector("main [aria-busy]", state="detached", timeout=0)
                waited = 1000 * (time.monotonic() - began)
                times.setdefault(f"{name}: report", []).append(took + waited)
            if name.startswith("context"):  # the page keeps its prompt for the next visit
                page.get_by_label("Trial prompt").fill(prompt)
                page.get_by_role("button", name="Try it").click()
                page.wait_for_selector("#part-prompt")
    print(f"{size:,} bullets, ms{'median':>25}{'slowest':>9}{'first':>8}")
    for name, (first, *later) in times.items():
        print(f"{name:36}{statistics.median(later):8.0f}{max(later):9.0f}{first:8.0f}")
    print(f"Load average: {os.getloadavg()[0]:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--bullets", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--home", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = given.home or Path(scratch, "state")
        os.environ.update(HOME=scratch, SLEEPTIME_HOME=str(home), SLEEPTIME_MODEL="")
        os.environ.update(SLEEPTIME_MEANING="false", SLEEPTIME_REFINE="manual")
        if not home.exists():
            with startup.opened(settings.load()) as runtime:
                fill(runtime, given.bullets)
        (logs := Path(scratch, "logs")).mkdir()
        with subprocess.Popen([BIN / "sleeptime", "run", logs]) as daemon:
            try:
                eventually(answers)
                with serving("--no-browser") as ui, chromium() as browser:
                    page = browser.new_page()
                    page.goto(ui.link)
                    measure(page, given.bullets, given.rounds)
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main()
