"""Makes a `forget` reach every file of ours, and finishes one that a crash cut short.

A tombstone is written to a file of its own before anything is erased. Any database that does not
list it yet, such as the live one after a crash or a restored backup, is caught up from that file.
"""

import glob
import os
import shutil
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct

from ...playbook.errors import Damaged, UserError
from ...playbook.tombstone import Tombstone
from ...store import backups, forget
from ...store.damage import list_backups, trouble
from ...store.database import Store
from ..publish import managed_files
from ..publish.index_cache import indexes
from ..publish.publishing import publish
from ..runtime import Runtime
from .erase import Removed, erase

COPIES = "copies"
"""The turn that forgetting, restoring and rotating backups share."""

_UNSEARCHABLE = (
    "live.fresh*",
    "backups/*.draft*",
    "backups/*.fresh*",
    "damaged-*",
    "spool/*.refused",
)
"""Leftovers that cannot be read, and so cannot be cleared of just one thing."""


class TombstoneFile(Struct, frozen=True):
    """A tombstone, with the hashed events that must not be read again."""

    tombstone: Tombstone
    keys: list[int]


class _Rehearsed(Exception):
    pass


def dry_run(runtime: Runtime, tombstone: Tombstone) -> Removed:
    """What forgetting would remove."""
    try:
        with runtime.store.transaction():
            raise _Rehearsed(erase(runtime.store, tombstone, ()))
    except _Rehearsed as rehearsed:
        return rehearsed.args[0]


def save_and_erase(runtime: Runtime, tombstone: Tombstone) -> tuple[Removed, list[Path]]:
    """Erase, and return what was removed and the files that were written anew."""
    store = runtime.store
    with runtime.lock(COPIES):
        with store.lock:
            order = TombstoneFile(tombstone, forget.keys_of(store, tombstone.sessions))
            path = path_of(runtime, tombstone.id)
            path.parent.mkdir(exist_ok=True)
            with path.with_suffix(".draft").open("wb") as draft:
                draft.write(msgspec.json.encode(order))
                draft.flush()
                os.fsync(draft.fileno())
            path.with_suffix(".draft").replace(path)
            removed = _carry_out(store, order)
        return removed, finish(runtime)


def finish(runtime: Runtime) -> list[Path]:
    """Carry out any tombstone that was missed, and rebuild the files that held its text."""
    store = runtime.store
    with runtime.lock(COPIES):
        catch_up(runtime, store)
        if not store.note("erasing", bool, False):
            return []
        with runtime.job("forget"):
            # What agents read comes first: a full disk may stop the rest for a while.
            publish(runtime)
            indexes(runtime).clear()
            written = [
                Path(each.path) for each in managed_files.rewrite(runtime) if not each.problem
            ]
            with store.lock:  # a backup that is being made is no leftover
                for pattern in _UNSEARCHABLE:
                    for leftover in runtime.folder.glob(pattern):
                        shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
                backups.rebuild(store)
            saved = [path for path in list_backups(runtime.folder) if _cleared(runtime, path)]
            store.set_note("erasing", False)
    return [store.path, runtime.snapshot, *runtime.folder.glob("blocks/*"), *written, *saved]


def _cleared(runtime: Runtime, path: Path) -> bool:
    """Catch a backup up. A damaged one can be neither cleared nor restored, so it goes."""
    try:
        with closing(Store(path)) as backup:
            catch_up(runtime, backup)
            backup.set_note("erasing", False)
            backups.rebuild(backup)
    except Exception as error:
        if not isinstance(trouble(path, error) or error, Damaged):
            raise
        for each in path.parent.glob(f"{glob.escape(path.stem)}.*"):
            each.unlink()
        return False
    return True


def _carry_out(store: Store, order: TombstoneFile) -> Removed:
    store.invalidate_work()
    return erase(store, order.tombstone, order.keys)


def path_of(runtime: Runtime, id: int) -> Path:
    """Where a tombstone is kept."""
    return runtime.folder / "tombstones" / f"{id}.tombstone"


def catch_up(runtime: Runtime, store: Store) -> None:
    """Carry out the tombstones that a database has missed."""
    with store.lock:
        paths = list((runtime.folder / "tombstones").glob("*.tombstone"))
        done = {path_of(runtime, each.id) for each in forget.tombstones(store)} if paths else ()
        missed = [_read(path) for path in paths if path not in done]
        for order in sorted(missed, key=lambda order: order.tombstone.at):
            _carry_out(store, order)


def _read(path: Path) -> TombstoneFile:
    try:
        return msgspec.json.decode(path.read_bytes(), type=TombstoneFile)
    except msgspec.DecodeError as error:
        raise UserError(f"{path} is damaged. Delete it, and run that `forget` again.") from error
