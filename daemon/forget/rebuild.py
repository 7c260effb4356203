"""Rebuilds every file of ours after a `forget`, or after stored text was redacted again.

DuckDB keeps deleted text in its files. Flags in the store say that a rebuild is due, so one that
a crash or a full disk cut short is done at the next start.
"""

import glob
import shutil
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from ...playbook.errors import Damaged
from ...store import backups, redaction
from ...store.damage import list_backups, trouble
from ...store.database import Store
from ..publish import managed_files
from ..publish.index_cache import indexes
from ..publish.publishing import publish_state
from ..runtime import Runtime
from ..wakeups import Wakeup
from . import tombstones

_DRAFTS = ("live.fresh*", "backups/*.draft*", "backups/*.fresh*")


class Rebuilt(Struct, frozen=True):
    """The files that were written anew."""

    backups: list[Path] = []
    texts: list[Path] = []
    """Published blocks and managed files."""
    problems: list[str] = []
    """Why some managed files could not be."""
    deleted: list[Path] = []


def unreadable_files(runtime: Runtime) -> list[Path]:
    """What cannot be cleared of just one thing, so that any `forget` deletes it whole."""
    return [*runtime.folder.glob("damaged-*"), *runtime.folder.glob("spool/*.refused")]


def erase_and_redact_rows(runtime: Runtime) -> None:
    """Carry out missed tombstones in the live database, and redact it if the rules have changed."""
    store = runtime.store
    with store.lock:
        # Tombstones first: their fingerprints are of the text as it was stored.
        tombstones.catch_up(runtime, store)
        if redaction.is_due(store):
            with runtime.recording_errors("redact"):
                store.invalidate_work()
                store.touch([None])
                store.set_state(redacting=True)
                redaction.redact_rows(store)


def rebuild_if_due(runtime: Runtime) -> Rebuilt:
    """Clean the rows, then rebuild the files if that is due."""
    store = runtime.store
    with runtime.lock(tombstones.COPIES):
        erase_and_redact_rows(runtime)
        state = store.state()
        if not (state.erasing or state.redacting):
            return Rebuilt()
        with runtime.job("forget" if state.erasing else "redact"):
            # What agents read comes first: a full disk may stop the rest for a while.
            publish_state(runtime)
            indexes(runtime).clear()
            managed = managed_files.rewrite(runtime)
            runtime.announce(Wakeup.PUBLISHED)
            with store.lock:  # a backup that is being made is no leftover
                deleted = unreadable_files(runtime) if state.erasing else []
                _delete([*deleted, *(p for name in _DRAFTS for p in runtime.folder.glob(name))])
                backups.rebuild(store)
            saved = list_backups(runtime.folder)
            cleaned = [path for path in saved if _clean_backup(runtime, path, state.erasing)]
            store.set_state(erasing=False, redacting=False)
        runtime.clear_error("redact")
    written = [Path(each.path) for each in managed if not each.problem]
    problems = [each.problem for each in managed if each.problem]
    deleted += [path for path in saved if not path.exists()]
    return Rebuilt(cleaned, [*runtime.folder.glob("blocks/*"), *written], problems, deleted)


def _clean_backup(runtime: Runtime, path: Path, forgetting: bool) -> bool:
    """Clean a backup, and say whether that worked.

    `forget` deletes a damaged backup, which nothing can restore.
    """
    try:
        with closing(Store(path, migrate=False)) as backup:
            if forgetting:
                backup.migrate()
                tombstones.catch_up(runtime, backup)
                backup.set_state(erasing=False)
            if redaction.is_due(backup):
                redaction.redact_rows(backup)
            backups.rebuild(backup)
    except Exception as error:
        if not isinstance(trouble(path, error) or error, Damaged):
            raise
        if forgetting:
            _delete(path.parent.glob(f"{glob.escape(path.stem)}.*"))
        return False
    return True


def _delete(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
