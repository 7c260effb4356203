"""Follows the logs while the daemon runs."""

from ..runtime import Runtime
from ..wakeups import Wakeup
from . import following, scan, spool
from .watcher import Watcher


def watcher(runtime: Runtime) -> Watcher:
    """Make the watcher of the logs. `runtime.state(watcher)` gives the one that is running."""
    return Watcher(runtime.announce)


def tail(runtime: Runtime) -> None:
    """Read the files that the watcher saw change."""
    spooled = f"{spool.folder(runtime)}/"
    changed = runtime.state(watcher).take()
    logs = [path for path in changed if not path.startswith(spooled)]
    if logs != changed:
        runtime.announce(Wakeup.RUN_RECORDED)
    if logs:
        try:
            scan.catch_up(runtime, logs)
        except Exception:
            runtime.state(watcher).give_back(logs)
            raise
        runtime.announce(Wakeup.INGESTED)


def rescan(runtime: Runtime) -> None:
    """Look at every file, in case the watcher missed something."""
    sources = following.followed(runtime)
    spool.folder(runtime).mkdir(0o700, exist_ok=True)
    runtime.state(watcher).follow([str(spool.folder(runtime)), *(each.path for each in sources)])
    runtime.announce(Wakeup.RESCANNED)
    scan.scan(runtime, sources)
    runtime.announce(Wakeup.INGESTED)


def drain_spool(runtime: Runtime) -> None:
    """Store the runs that agents' own code has recorded."""
    spool.drain(runtime)
    runtime.announce(Wakeup.INGESTED)
