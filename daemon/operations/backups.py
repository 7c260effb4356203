"""`backup` and `restore`."""

from pathlib import Path

from ...playbook.refusal import Refusal
from ...store import copies
from ..forget import forgetting
from ..memory import Memory
from . import operation


@operation("admin")
def backup(memory: Memory, path: str = "") -> str:
    """Copy the whole database, by default into the state folder, where `forget` reaches it."""
    if not path:
        return str(copies.back_up(memory.store, "manual"))
    target = Path(path)
    target = target / memory.store.backup_path("manual").name if target.is_dir() else target
    if target.exists():
        raise Refusal(f"{target} exists already. Choose another name.")
    memory.store.copy(target)
    return str(target)


@operation("admin")
def restore(memory: Memory, path: str) -> str:
    """Go back to a backup. What has been forgotten since then stays forgotten."""
    store = memory.store
    with memory.alone(forgetting.COPIES), store.lock:
        copies.restore(store, Path(path))
        store.overtake()
        store.touch([None])
        forgetting.catch_up(memory, store)
    forgetting.finish(memory)
    memory.publish()
    memory.wake("plan")
    return path
