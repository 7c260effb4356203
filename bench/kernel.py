"""How fast the system calls answer, through a running daemon's socket.

python bench/kernel.py [CORPUS]

The files are Python's own library and packages, 50 MB of them. The events are the corpus's,
repeated to a million, all in the project that is searched. With BENCH_KEEP set to a folder, they
are made there once.
"""

import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace
from rig import apply

from sleeptime.client import wire
from sleeptime.daemon import api, startup
from sleeptime.daemon.settings import Settings
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.delta import Delta
from sleeptime.store import sessions

MEGABYTES, EVENTS, BULLETS = 50, 1_000_000, 10_000
CORPUS = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[2] / "shared" / "corpus")


def copy_sources(folder):
    folder.mkdir()
    size = 0
    roots = (Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib"))
    for number, path in enumerate(path for root in roots for path in sorted(root.rglob("*.py"))):
        size += (folder / f"{number}-{path.name}").write_bytes(path.read_bytes())
        if size >= MEGABYTES * 1e6:
            return


def prepare(scratch):
    copy_sources(scratch / "files")
    with startup.opened(Settings(meaning=False, refine="manual")) as runtime:
        store = runtime.store
        api.perform(runtime, "learn", {"paths": [str(CORPUS / "runs")], "project": "real"})
        real = store.load(sessions.StoredSession, "FROM sessions WHERE events > 0")
        made, copies, rows = 0, [], []
        for number, trace in enumerate(cycle(sessions.traces(store, [(s, 0) for s in real]))):
            events = list(islice(trace.events, EVENTS - made))
            if not events:
                break
            id, count = f"copy-{number}", len(events)
            rows += [
                (id, e.kind, f"{e.text} {number}", "", False, "", None, None, number, e.seq, 1e12)
                for e in events
            ]
            copy = replace(trace.session, id=id, project="p", events=count, reflected=count)
            copies.append(copy)
            made += count
        store.append(
            "events", rows, "session kind text tool shell call ending exit_code at seq stored"
        )
        sessions.put_sessions(store, copies)
        texts = (f"Advice number {number} about the build." for number in range(BULLETS))
        bullets = [Bullet("", "p", "tips", t, Status.ACTIVE, Author.USER, t) for t in texts]
        apply(runtime, [Delta("add", None, bullet) for bullet in bullets], "user")
        api.perform(runtime, "set_block", {"label": "notes", "project": "p", "limit": 9000})
        began = time.perf_counter()
        api.perform(runtime, "attach_files", {"paths": [str(scratch / "files")], "project": "p"})
        print(f"indexing {MEGABYTES} MB: {time.perf_counter() - began:.1f} s")
        (size,) = store.column("SELECT sum(strlen(text)) FROM events WHERE session LIKE 'copy-%'")
        print(f"{made:,} events with {size / 1e6:.0f} MB of text")


def call(operation, **arguments):
    return wire.call(operation, arguments | {"project": "p"}, 60)


def cpu(pid):
    """A process's CPU seconds, which other work on the machine does not inflate."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def timing(pid, label, work, runs=7):
    times, used = [], cpu(pid)
    for run in range(runs):
        began = time.perf_counter()
        work(run)
        times.append((time.perf_counter() - began) * 1000)
    print(
        f"{label:<52} median {statistics.median(times):6.1f} ms, slowest {max(times):6.1f} ms, "
        f"CPU {(cpu(pid) - used) * 1000 / runs:6.1f} ms"
    )


def edit_then_read(run):
    call("memory_append", label="notes", text=f"Fact number {run}.")
    assert f"Fact number {run}." in call("memory_read", label="notes")


def measure(timed):
    call("set_block", label="notes", value="")
    timed("memory_read", lambda _: call("memory_read"), 50)
    timed("memory_append, then memory_read", edit_then_read, 200)
    for pattern in ("def getaddrinfo", "(?i)zebra|giraffe|okapi", r"\w+_\d{9}x", "e"):
        timed(f"grep {pattern}", lambda _, p=pattern: call("grep", pattern=p))
    timed("search_files", lambda _: call("search_files", query="parse an email address"))
    for role in ("all", "user"):
        for query in ("zebrafrog", "migration failed", "the"):
            arguments = {"query": query, "role": role, "history": "all"}
            label = f"conversation_search {query!r}, role {role}"
            timed(label, lambda _, a=arguments: call("conversation_search", **a))
    timed("context", lambda _: call("context"))
    print(f"load average {os.getloadavg()[0]:.1f}")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        home = os.environ.get("BENCH_KEEP") or scratch
        os.environ.update(SLEEPTIME_HOME=f"{home}/state", HOME=home)
        os.environ.update(SLEEPTIME_MEANING="false", SLEEPTIME_REFINE="manual")
        if not Path(home, "files").exists():
            prepare(Path(home))
        command = [Path(sys.executable).with_name("sleeptime"), "run", f"{home}/no-logs"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
            try:
                next(line for line in daemon.stderr if "ready" in line)
                time.sleep(3)  # its first scan
                measure(partial(timing, daemon.pid))
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main()
