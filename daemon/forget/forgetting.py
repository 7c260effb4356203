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

from ...playbook.refusal import Damaged, Refusal
from ...playbook.tombstone import Tombstone
from ...store import copies, erasure
from ...store.damage import backups, trouble
from ...store.database import Store
from ..delivery import managed
from ..memory import Memory
from .erasing import Removed, erase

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


class Order(Struct, frozen=True):
    """A tombstone, with the hashed events that must not be read again."""

    tombstone: Tombstone
    keys: list[int]


class _Rehearsed(Exception):  # noqa: N818
    pass


def rehearse(memory: Memory, tombstone: Tombstone) -> Removed:
    """What forgetting would remove."""
    try:
        with memory.store.transaction():
            raise _Rehearsed(erase(memory.store, tombstone, ()))
    except _Rehearsed as rehearsed:
        return rehearsed.args[0]


def forget(memory: Memory, tombstone: Tombstone) -> tuple[Removed, list[Path]]:
    """Erase, and return what was removed and the files that were written anew."""
    store = memory.store
    with memory.alone(COPIES):
        with store.lock:
            order = Order(tombstone, erasure.keys_of(store, tombstone.sessions))
            path = order_file(memory, tombstone.id)
            path.parent.mkdir(exist_ok=True)
            with path.with_suffix(".draft").open("wb") as draft:
                draft.write(msgspec.json.encode(order))
                draft.flush()
                os.fsync(draft.fileno())
            path.with_suffix(".draft").replace(path)
            removed = _carry_out(store, order)
        return removed, finish(memory)


def finish(memory: Memory) -> list[Path]:
    """Carry out any tombstone that was missed, and rebuild the files that held its text."""
    store = memory.store
    with memory.alone(COPIES):
        catch_up(memory, store)
        if not store.note("erasing", bool, False):
            return []
        with memory.job("forget"):
            # What agents read comes first: a full disk may stop the rest for a while.
            memory.publish()
            memory.shelf.clear()
            written = [Path(each.path) for each in managed.rewrite(memory) if not each.problem]
            with store.lock:  # a backup that is being made is no leftover
                for pattern in _UNSEARCHABLE:
                    for leftover in memory.folder.glob(pattern):
                        shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
                copies.rebuild(store)
            saved = [path for path in backups(memory.folder) if _cleared(memory, path)]
            store.set_note("erasing", False)
    return [store.path, memory.snapshot, *memory.folder.glob("blocks/*"), *written, *saved]


def _cleared(memory: Memory, path: Path) -> bool:
    """Catch a backup up. A damaged one can be neither cleared nor restored, so it goes."""
    try:
        with closing(Store(path)) as backup:
            catch_up(memory, backup)
            backup.set_note("erasing", False)
            copies.rebuild(backup)
    except Exception as error:
        if not isinstance(trouble(path, error) or error, Damaged):
            raise
        for each in path.parent.glob(f"{glob.escape(path.stem)}.*"):
            each.unlink()
        return False
    return True


def _carry_out(store: Store, order: Order) -> Removed:
    store.overtake()
    return erase(store, order.tombstone, order.keys)


def order_file(memory: Memory, id: int) -> Path:
    """Where a tombstone is kept."""
    return memory.folder / "tombstones" / f"{id}.tombstone"


def catch_up(memory: Memory, store: Store) -> None:
    """Carry out the tombstones that a database has missed."""
    with store.lock:
        paths = list((memory.folder / "tombstones").glob("*.tombstone"))
        done = {order_file(memory, each.id) for each in erasure.tombstones(store)} if paths else ()
        missed = [_read(path) for path in paths if path not in done]
        for order in sorted(missed, key=lambda order: order.tombstone.at):
            _carry_out(store, order)


def _read(path: Path) -> Order:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Order)
    except msgspec.DecodeError as error:
        raise Refusal(f"{path} is damaged. Delete it, and run that `forget` again.") from error
