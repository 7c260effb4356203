"""Whole copies of a database. DuckDB keeps deleted text in its file, but never copies it."""

import shutil
import time
from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from ..playbook.errors import Damaged, UserError
from .damage import list_backups, trouble
from .database import CONFIG, Store, literal
from .versions import migrations

KEPT = 3
"""Automatic backups of each kind."""

_NOT_RESTORED = ("spend", "managed_files")
"""Tables about the world outside, which a restore does not take back."""


def rebuild(store: Store) -> None:
    """Swap a database for a copy of its living rows."""
    with store.lock:
        store.copy(fresh := store.path.with_suffix(".fresh"))
        _swap(store, fresh)


def back_up(store: Store, kind: str) -> Path:
    """Add a backup to the state folder. Of the automatic kinds, only the latest few stay."""
    path = store.backup_path(kind)
    store.copy(path)
    if kind != "manual":
        alike = [each for each in list_backups(store.path.parent) if each.stem.endswith(kind)]
        for old in alike[KEPT:]:
            old.unlink()
    return path


def restore(store: Store, backup: Path) -> None:
    """Swap a database for a backup. Ids that were given out since then stay used."""
    with store.lock:
        try:
            fresh = _staged(backup, store.path, _Carried(store))
            back_up(store, "before-restore")
        except (duckdb.Error, Damaged) as error:
            if not isinstance(trouble(store.path, error) or error, Damaged):
                raise
            store.close()
            try:
                recover(store.path, backup)
            finally:
                store.open()
        else:
            _swap(store, fresh)
        store.damage = ""


def recover(live: Path, backup: Path) -> None:
    """Put a backup in the place of a damaged database, which is set aside."""
    fresh = _staged(backup, live, None)
    aside = live.parent / f"damaged-{time.strftime('%Y%m%d-%H%M%S')}"
    aside.mkdir(exist_ok=True)
    for path in live.parent.glob(f"{live.name}*"):
        shutil.move(path, aside / path.name)
    fresh.replace(live)


@contextmanager
def reading(path: Path) -> Generator[duckdb.DuckDBPyConnection]:
    """Open a database that is not the live one, without changing it."""
    with duckdb.connect(config=CONFIG) as connection:
        connection.execute(f"ATTACH {literal(path)} AS copy (READ_ONLY, TYPE duckdb); USE copy")
        yield connection


class _Carried:
    """What a restore carries over from the live database."""

    def __init__(self, live: Store) -> None:
        self.counters = live.rows("SELECT name, last FROM counters")
        self.rows = {table: live.rows(f"FROM {table}") for table in _NOT_RESTORED}
        self.columns = live.tables()

    def write(self, restored: Store) -> None:
        for name, last in self.counters:
            restored.rows(
                """INSERT INTO counters (name, last) VALUES (?, ?)
                ON CONFLICT DO UPDATE SET last = greatest(last, excluded.last)""",
                name,
                last,
            )
        for table, rows in self.rows.items():
            restored.rows(f"DELETE FROM {table}")
            restored.append(table, rows, " ".join(self.columns[table]))


def _staged(backup: Path, live: Path, carried: _Carried | None) -> Path:
    """A migrated copy of a backup, beside the live file. Copying it shows any damage."""
    fresh = live.with_suffix(".fresh")
    for leftover in live.parent.glob(f"{fresh.name}*"):
        leftover.unlink()
    try:
        with reading(backup) as connection:
            notes = dict(connection.execute("SELECT name, value FROM notes").fetchall())
            if int(notes["schema"]) > len(migrations()):
                raise UserError(
                    f"{backup} was written by a newer sleeptime. Upgrade to restore it."
                )
            connection.execute(
                f"ATTACH {literal(fresh)} AS fresh; COPY FROM DATABASE copy TO fresh"
            )
            connection.execute("CHECKPOINT fresh")
        with closing(Store(fresh, migrate=False)) as restored:
            restored.migrate()
            if carried:
                carried.write(restored)
            else:  # how many ids the lost database gave out, nobody knows
                restored.rows("UPDATE counters SET last = last + 10000")
            restored.set_state(unpublished=True)
            restored.rows("CHECKPOINT")
    except (duckdb.Error, Damaged, KeyError) as error:
        fresh.unlink(missing_ok=True)
        if (disk := trouble(live, error)) and not isinstance(disk, Damaged):
            raise disk from error
        raise UserError(
            f"{backup} is not a whole sleeptime backup. Nothing was changed."
        ) from error
    return fresh


def _swap(store: Store, fresh: Path) -> None:
    store.await_searches()
    store.rows("CHECKPOINT")  # a log left by the old file must not be replayed into the new one
    store.close()
    try:
        Path(f"{store.path}.wal").unlink(missing_ok=True)
        fresh.replace(store.path)
    finally:
        store.open()
