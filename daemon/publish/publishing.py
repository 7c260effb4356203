"""The last step of every change to the playbook."""

from ...store import blocks, places, snapshot
from ..runtime import Runtime
from ..wakeups import Wakeup
from . import guard_files, managed_files
from .index_cache import indexes


def publish(runtime: Runtime) -> None:
    """Let readers see what has changed, if anything has."""
    if publish_state(runtime):
        managed_files.rewrite(runtime)
        runtime.announce(Wakeup.PUBLISHED)


def publish_state(runtime: Runtime) -> bool:
    """Publish all but the managed files, and say whether the playbook had changed."""
    store = runtime.store
    with runtime.lock("publish"), runtime.recording_errors("publish"):
        blocks.publish(store, runtime.folder)
        guard_files.publish(runtime)
        runtime.clear_error("publish")
        with store.lock:
            if runtime.snapshot.exists() and not store.state().unpublished:
                return False
            snapshot.publish(store, runtime.snapshot, store.changed_bullets)
            store.set_state(unpublished=False)
            runtime.places = places.known(store)
            changed, store.changed = store.changed, set()
            ids, store.changed_bullets = store.changed_bullets, set()
        indexes(runtime).refresh(changed, ids)
    return True
