"""What the daemon costs: to ask, to follow logs, to restart, to leave idle, and on disk.

    python bench/daemon.py [PART...] [--bullets N...] [--minutes N]
        [--lexicon FILE] [--corpus FOLDER]

The parts are commands, follow, restart, idle and retention. All run from a wheel of this checkout.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from statistics import median

import numpy as np
from backfill import generate
from mcp import Client, StdioServerParameters
from recall import appworld
from recall_speed import PROMPTS, fill
from rig import CORPUS, Daemon, home, install, seconds, wait_for

from sleeptime.daemon import settings, startup
from sleeptime.daemon.publish.index_cache import LEXICON
from sleeptime.jobs.recall.embedding import distil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "rigs"))
from product import ask, claude_log, mistake

PROJECT = "/srv/bench"
COMMANDS = [
    ["--help"],
    ["status"],
    ["list", "--limit", "1000"],  # as on a terminal
    ["list"],
    ["list", "--json"],
    ["recall", "-p", PROJECT],
    ["recall", "-p", PROJECT, PROMPTS[1]],
    ["show", "st-00007"],
    ["history"],
    ["report"],
    ["review", "--json"],
    ["forget", "--bullet", "st-00007", "--dry-run"],
    ["forget", "--text", "See job7.", "--dry-run"],
    ["add", "-p", PROJECT, "Rule number {n}."],
    ["retire", "st-0001{n}"],
    ["approve", "st-0001{n}"],
]


@cache
def lexicon(path):
    return np.load(path) if path else distil()


@contextmanager
def stocked(options, bullets, **chosen):
    """A home with a playbook that is ready for recall by meaning."""
    with home(meaning=True, **chosen) as folder:
        with startup.opened(settings.load()) as runtime:
            np.save(runtime.folder / LEXICON, lexicon(options.lexicon))
            fill(runtime, bullets, appworld(options.corpus))
        yield folder


def commands(options):
    """Each command as a whole process, and MCP calls over stdio: median ms of 5."""
    rows = {}
    for bullets in options.bullets:
        with stocked(options, bullets) as folder, Daemon(options.programs):
            generate(folder / "logs", 20, options.corpus)  # for `report` and `review`
            ask("learn", paths=[str(folder / "logs")])
            ask("embed")
            ask("recall", query="warm up", project=PROJECT)
            rows.setdefault("bullets", []).append(bullets)
            for name, took in asyncio.run(over_mcp(options.programs)).items():
                rows.setdefault(f"MCP {name}", []).append(took * 1000)
            for words in COMMANDS:
                times = [run(options, *(word.format(n=n) for word in words)) for n in range(5)]
                rows.setdefault(" ".join(words)[:44], []).append(median(times) * 1000)
                ask("embed")  # or a new bullet's would run beside the next command
    for name, figures in rows.items():
        print(f"  {name:46}" + "".join(f"{figure:9,.0f}" for figure in figures))


def run(options, *words):
    command = [options.programs / "sleeptime", *words]
    return seconds(subprocess.run, command, capture_output=True, check=True)


async def over_mcp(programs):
    command, words = str(programs / "sleeptime"), ["mcp", "-p", PROJECT]
    server = StdioServerParameters(command=command, args=words, env=dict(os.environ))
    began, times = time.perf_counter(), []
    async with Client(server) as client:
        await client.list_tools()
        start = time.perf_counter() - began
        for prompt in PROMPTS[:5]:
            began = time.perf_counter()
            assert not (await client.call_tool("recall", {"query": prompt})).is_error
            times.append(time.perf_counter() - began)
    return {"start": start, "recall": median(times)}


def turns(session, count):
    """More of a session, in which every tenth command fails and is put right."""
    steps = [(f"make part{n}", "ok\n" * 300, 0) for n in range(count)]
    steps[9::10] = [("python x.py", "bash: python: command not found", 127)] * (count // 10)
    steps[10::10] = [("python3 x.py", "ok", 0)] * len(steps[10::10])
    log = claude_log(fresh := uuid.uuid4().hex, *steps, at=time.time() - 2 * count)
    return log.replace(f'"{fresh}"', f'"{session}"')


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def settled(calls, *, reflected=True):
    status = ask("status")
    return status["tool_calls"] == calls and not (reflected and status["waiting_sessions"])


def follow(options):
    """One more call in a log: until it is stored, and the CPU to store it and reflect on it."""
    for megabytes, before in ((0, 1000), (0, 20_000), (1000, 1000)):
        with home(idle_seconds=0) as folder:
            generate(folder / "logs", megabytes, options.corpus)
            append(log := folder / "logs/long.jsonl", turns("long", before))
            run(options, "learn", folder / "logs")
            with Daemon(options.programs) as daemon:
                calls, delays = ask("status")["tool_calls"], []
                time.sleep(2)
                for _ in range(30):
                    append(log, turns("long", 1))
                    delays.append(
                        seconds(wait_for, partial(settled, calls := calls + 1, reflected=False))
                    )
                    time.sleep(0.3)
                cpu = daemon.cpu()
                for _ in range(30):  # again without asking, which has a cost of its own
                    append(log, turns("long", 1))
                    time.sleep(0.5)
                cpu = daemon.cpu() - cpu
                assert settled(calls + 30)
            print(
                f"  after {before:,} calls, beside {megabytes:,} MB of logs: stored in "
                f"{median(delays) * 1000:.0f} ms, at worst {max(delays) * 1000:.0f}; "
                f"CPU {cpu / 30 * 1000:.0f} ms"
            )


def restart(options):
    """Many small logs, each with one mistake."""
    for files in (5000, 50_000):
        with home() as folder:
            for number in range(files):
                (below := folder / "logs" / str(number % 500)).mkdir(exist_ok=True)
                log = mistake(f"session-{number}", cwd=f"/srv/shop{number % 50}")
                (below / f"{number}.jsonl").write_text(log)
            os.sync()
            learned = run(options, "learn", folder / "logs")
            append(below / f"{number}.jsonl", turns("late", 1))
            began = time.perf_counter()
            with Daemon(options.programs):
                ready = time.perf_counter() - began
                wait_for(partial(settled, 2 * files + 1, reflected=False), 0.05)
                print(
                    f"  {files:,} files: learned in {learned:.1f} s; ready in {ready:.2f} s, and "
                    f"caught up in {time.perf_counter() - began:.2f} s"
                )


def idle(options):
    """10,000 bullets, after the daemon has learned from 100 MB of logs and answered calls."""
    with stocked(options, 10_000) as folder, Daemon(options.programs) as daemon:
        generate(folder / "logs", 100, options.corpus)
        ask("learn", paths=[str(folder / "logs")])
        for number in range(5):
            ask("add", text=f"Rule number {number}.", project=PROJECT)
        for prompt in PROMPTS:
            ask("recall", query=prompt, project=PROJECT)
        ask("list")
        ask("embed")
        wait_for(daemon.alone, 1)
        time.sleep(60)
        cpu, sizes = daemon.cpu(), [daemon.memory()]
        for _ in range(options.minutes):
            time.sleep(60)
            sizes.append(daemon.memory())
        print(f"  {(daemon.cpu() - cpu) / (60 * options.minutes):.3%} of a core")
        print("  MiB each minute:", *(f"{size:.0f}" for size in sizes))


def retention(options):
    """Rounds of 100 MB of new logs, each expiring those of the round before."""
    with home(retention_days=0.1 / 86400) as folder, Daemon(options.programs):
        sizes, files = [], 0
        for _ in range(20):
            paths = generate(folder / "batch", 100, options.corpus, files)
            files += len(paths)
            ask("learn", paths=[str(folder / "batch")])
            for path in paths:
                os.unlink(path)
            sizes.append(sum(path.stat().st_size for path in folder.glob("state/live.*")))
        print("  MB after each round:", *(f"{size / 1e6:.0f}" for size in sizes))


def main():
    parts = {part.__name__: part for part in (commands, follow, restart, idle, retention)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--bullets", type=int, nargs="+", default=[100, 10_000, 100_000])
    parser.add_argument("--minutes", type=int, default=3, help="how long to stay idle")
    parser.add_argument("--lexicon", type=Path, help="a daemon's lexicon, to save making one")
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.programs = install(Path(folder))
        for name in options.parts:
            print(f"{name}: {parts[name].__doc__}")
            parts[name](options)
            print(f"  load {os.getloadavg()[0]:.1f}", flush=True)


if __name__ == "__main__":
    main()
