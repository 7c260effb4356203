"""Whole copies of a database. DuckDB keeps deleted text in its file, but never copies it."""

import shutil
import time
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ..playbook.errors import Damaged, UserError
from .damage import list_backups, trouble
from .database import CONFIG, Store, literal
from .versions import migrations

KEPT = 3
"""Automatic backups of each kind."""

_FACTS = ["spend", "past spend", "managed files"]
"""Notes about the world outside, which a restore does not take back."""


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
            counters = store.rows("SELECT name, value::BIGINT FROM notes WHERE name LIKE 'last %'")
            facts = store.rows("FROM notes WHERE name IN (FROM unnest(?))", _FACTS)
            fresh = _staged(backup, store.path, dict(counters), dict(facts))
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
    fresh = _staged(backup, live, None, {})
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


def _staged(
    backup: Path, live: Path, counters: dict[str, int] | None, facts: dict[str, str]
) -> Path:
    """A copy of a backup beside the live file. Copying reads every row, so damage shows now."""
    fresh = live.with_suffix(".fresh")
    for leftover in live.parent.glob(f"{fresh.name}*"):
        leftover.unlink()
    try:
        with reading(backup) as connection:
            notes = dict(connection.execute("FROM notes").fetchall())
            if int(notes["schema"]) > len(migrations()):
                raise UserError(
                    f"{backup} was written by a newer sleeptime. Upgrade to restore it."
                )
            if counters is None:  # how many ids the lost database gave out, nobody knows
                counters = {n: int(v) + 10_000 for n, v in notes.items() if n.startswith("last ")}
            connection.execute(
                f"ATTACH {literal(fresh)} AS fresh; COPY FROM DATABASE copy TO fresh"
            )
            news = {name: str(max(n, int(notes.get(name, 0)))) for name, n in counters.items()}
            for note in (news | facts | {"unpublished": "true"}).items():
                connection.execute("INSERT OR REPLACE INTO fresh.notes VALUES (?, ?)", note)
            connection.execute("CHECKPOINT fresh")
    except (duckdb.Error, KeyError) as error:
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
