"""What the benchmarks share: a temporary home, a daemon in it, and what processes use."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import msgspec

from sleeptime.daemon.publish.publishing import publish
from sleeptime.store import journal

BIN = Path(sys.executable).parent
CORPUS = Path(__file__).parents[2] / "shared" / "corpus"


@contextmanager
def home(**settings):
    """An empty home with a folder `logs`, and no settings but these."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SLEEPTIME_")}
    kept.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    with tempfile.TemporaryDirectory() as folder:
        settings = {"home": f"{folder}/state", "refine": "manual", "meaning": False} | settings
        ours = {f"SLEEPTIME_{name.upper()}": str(value) for name, value in settings.items()}
        Path(folder, "logs").mkdir()
        with patch.dict(os.environ, kept | ours | {"HOME": folder}, clear=True):
            yield Path(folder)


def install(folder):
    """The programs of an environment that has the wheel, and borrows this one's libraries.

    An editable install slows every start.
    """
    unwanted = shutil.ignore_patterns(".*", "build", "*.egg-info", "*venv", "node_modules")
    shutil.copytree(Path(__file__).parents[1], folder / "source", ignore=unwanted)
    venv.create(folder / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python", "-q"]
    subprocess.run([*pip, "install", "--no-deps", folder / "source"], check=True)
    (site,) = folder.glob("venv/lib/*/site-packages")
    (site / "libraries.pth").write_text(str(Path(msgspec.__file__).parents[1]))
    return folder / "venv/bin"


def wait_for(check, pause=0.01):
    while not check():
        time.sleep(pause)


def seconds(work, *arguments, **options):
    """How long some work takes by the clock."""
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


class Family(subprocess.Popen):
    """A process, measured together with its workers."""

    def _read(self, name):
        pids = [self.pid]
        for listing in Path(f"/proc/{self.pid}/task").glob("*/children"):
            with suppress(OSError):  # the thread has ended
                pids += listing.read_text().split()
        for pid in pids:
            with suppress(OSError):
                yield Path(f"/proc/{pid}/{name}").read_text()

    def cpu(self):
        """Seconds so far, also of the workers that have ended."""
        stats = [stat.rpartition(")")[2].split() for stat in self._read("stat")]
        return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")

    def memory(self):
        """Resident MiB. Shared libraries count once for each process."""
        pages = sum(int(statm.split()[1]) for statm in self._read("statm"))
        return pages * os.sysconf("SC_PAGESIZE") / 2**20

    def alone(self):
        return len(list(self._read("stat"))) == 1


class Daemon(Family):
    """`sleeptime run` on the home's `logs`, once it is ready."""

    def __init__(self, programs=BIN):
        self.log = Path.home() / "daemon.log"
        with self.log.open("w") as log:
            super().__init__([programs / "sleeptime", "run", Path.home() / "logs"], stderr=log)
        wait_for(lambda: "event=ready" in self.log.read_text() or self.poll() is not None)
        assert self.poll() is None, self.log.read_text()

    def __exit__(self, *error):
        self.terminate()
        super().__exit__(*error)


def apply(runtime, deltas, actor):
    """Apply deltas as one change, and publish it."""
    change = journal.apply(runtime.store, deltas, actor)
    publish(runtime)
    return change
