"""A first `sleeptime learn` on many logs, against one process that only decodes them with orjson.

    python bench/backfill.py [MEGABYTES...] [--corpus FOLDER]

The logs are copies of the corpus's Claude Code and Codex logs. Each copy has its own session,
message and call ids, and its own identifiers and file names in the text, so none is a duplicate.
"""

import argparse
import itertools
import json
import os
import random
import re
import resource
import subprocess
import time
from functools import cache
from pathlib import Path

from rig import BIN, CORPUS, Family, home, seconds
from tailer import decode

VARYING = re.compile(
    rb"[0-9a-f]{4}(?=[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-)"  # UUIDs
    rb"|(?:(?<=toolu_)|(?<=call_)|(?<=msg_))[0-9A-Za-z]{4}(?=\w{16})"
    rb"|(?<=[a-z])[a-z]{4}(?=\.(?:go|py|ts|js|md)\b)"  # file names
    rb"|(?<=[ .(][A-Za-z])[a-z]{4}(?=[a-z]*[A-Z]\w*\()"  # functions
)


@cache
def templates(corpus):
    """Each log, cut at the places where its copies differ."""
    folders = ("runs/coding", "formats/claude-code", "formats/codex")
    paths = sorted(path for folder in folders for path in (corpus / folder).rglob("*.jsonl"))
    random.Random(0).shuffle(paths)
    return [VARYING.split(path.read_bytes()) for path in paths]


def generate(folder, megabytes, corpus=CORPUS, first=0):
    """Write that many megabytes of logs, numbered from `first`, and return their paths."""
    paths, left = [], megabytes * 1e6
    for number, pieces in enumerate(itertools.cycle(templates(corpus)), first):
        if left <= 0:
            break
        path = folder / str(number // 100) / f"{number}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        left -= path.write_bytes((b"%04x" % (0xA000 + number)).join(pieces))
        paths.append(str(path))
    return paths


def learn(logs):
    """Seconds by the clock, seconds of CPU, and the peak MiB of all processes together."""
    used, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    peak = 0
    with Family([BIN / "sleeptime", "learn", logs], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory())
            time.sleep(0.05)
    assert not process.returncode
    wall = time.perf_counter() - began
    return wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", nargs="*", type=int, default=[100, 1000])
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    options = parser.parse_args()
    for megabytes in options.megabytes:
        with home() as folder:
            paths = generate(folder / "logs", megabytes, options.corpus)
            os.sync()  # or writing the logs out would fall in the measured time
            bare = min(seconds(decode, paths) for _ in range(3))
            wall, cpu, peak = learn(folder / "logs")
            status = json.loads(subprocess.check_output([BIN / "sleeptime", "status", "--json"]))
            print(
                f"{megabytes:,} MB, {len(paths):,} files, {status['sessions']:,} sessions, "
                f"{status['tool_calls']:,} calls: orjson {bare:.2f} s, learn {wall:.2f} s "
                f"({wall / bare:.1f}x), CPU {cpu:.1f} s, peak {peak:.0f} MiB, database "
                f"{(folder / 'state/live.duckdb').stat().st_size / 1e6:.0f} MB, "
                f"load {os.getloadavg()[0]:.1f}"
            )


if __name__ == "__main__":
    main()
