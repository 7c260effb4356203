"""Tombstone files, and carrying them out in a database.

A tombstone is written to a file of its own before anything is erased. Any database that does not
list it yet, such as the live one after a crash or a restored backup, is caught up from that file.
"""

from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...client.atomic import replace_file
from ...playbook.errors import UserError
from ...playbook.tombstone import Tombstone
from ...store import forget
from ...store.database import Store
from ..runtime import Runtime
from .erase import Removed, erase

COPIES = "copies"
"""The lock that forgetting, restoring and rotating backups share."""

VERSION = 2
"""Of tombstone files. They are never migrated, so every earlier version must stay readable."""


class _Versioned(Struct, frozen=True, kw_only=True):
    version: int = 1


class TombstoneFile(_Versioned, frozen=True):
    """A tombstone, with the hashed events that must not be read again."""

    tombstone: Tombstone
    keys: list[int]


def dry_run(runtime: Runtime, tombstone: Tombstone) -> Removed:
    """What forgetting would remove."""
    with runtime.store.rolled_back():
        return erase(runtime.store, tombstone, ())[0]


def save_and_erase(runtime: Runtime, tombstone: Tombstone) -> Removed:
    """Carry out a new tombstone in the live database. `rebuild.rebuild_if_due` must follow."""
    store = runtime.store
    with store.lock:
        file = TombstoneFile(tombstone, forget.keys_of(store, tombstone.sessions))
        _save(runtime, file)
        return _carry_out(runtime, store, file)


def catch_up(runtime: Runtime, store: Store) -> None:
    """Carry out the tombstones that a database has missed. An old backup is migrated for that."""
    with store.lock:
        paths = list((runtime.folder / "tombstones").glob("*.tombstone"))
        done = {path_of(runtime, each.id) for each in forget.tombstones(store)} if paths else ()
        missed = [_read(path) for path in paths if path not in done]
        for file in sorted(missed, key=lambda file: file.tombstone.at):
            store.migrate()
            _carry_out(runtime, store, file)


def path_of(runtime: Runtime, id: int) -> Path:
    """Where a tombstone is kept."""
    return runtime.folder / "tombstones" / f"{id}.tombstone"


def _carry_out(runtime: Runtime, store: Store, file: TombstoneFile) -> Removed:
    store.invalidate_work()
    with store.transaction():
        removed, withdrawn = erase(store, file.tombstone, file.keys)
        # A backup that is older than those wordings could not work them out for itself.
        if store is runtime.store and withdrawn != file.tombstone.withdrawn:
            _save(runtime, replace(file, tombstone=replace(file.tombstone, withdrawn=withdrawn)))
    return removed


def _save(runtime: Runtime, file: TombstoneFile) -> None:
    path = path_of(runtime, file.tombstone.id)
    path.parent.mkdir(exist_ok=True)
    replace_file(path, msgspec.json.encode(replace(file, version=VERSION)))


def _read(path: Path) -> TombstoneFile:
    try:
        if msgspec.json.decode(data := path.read_bytes(), type=_Versioned).version > VERSION:
            raise UserError(f"{path} was written by a newer sleeptime. Upgrade to use it.")
        return msgspec.json.decode(data, type=TombstoneFile)
    except msgspec.DecodeError as error:
        raise UserError(f"{path} is damaged. Delete it, and run that `forget` again.") from error
