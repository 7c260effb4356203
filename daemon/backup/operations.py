"""`backup` and `restore`."""

from pathlib import Path

from ...playbook.errors import UserError
from ...store import backups
from ..forget import rebuild, tombstones
from ..operation import operation
from ..publish.publishing import publish
from ..runtime import Runtime
from ..wakeups import Wakeup


@operation("admin")
def backup(runtime: Runtime, path: str = "") -> str:
    """Copy the whole database, by default into the state folder, where `forget` reaches it."""
    if not path:
        return str(backups.back_up(runtime.store, "manual"))
    target = Path(path)
    target = target / runtime.store.backup_path("manual").name if target.is_dir() else target
    if target.exists():
        raise UserError(f"{target} exists already. Choose another name.")
    runtime.store.copy(target)
    return str(target)


@operation("admin")
def restore(runtime: Runtime, path: str) -> str:
    """Go back to a backup. What has been forgotten since then stays forgotten."""
    store = runtime.store
    with runtime.lock(tombstones.COPIES), store.lock:
        backups.restore(store, Path(path))
        store.invalidate_work()
        store.touch([None])
        rebuild.erase_and_redact_rows(runtime)
    rebuild.rebuild_if_due(runtime)
    publish(runtime)
    runtime.announce(Wakeup.STARTED)
    return path
