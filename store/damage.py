"""What a DuckDB error says about the disk, and which backups could help."""

import errno
import os
import re
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from ..playbook.errors import Damaged, UserError

_DAMAGE = re.compile("Corrupt database|Could not read enough bytes|Data Corruption Error")
_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.ENOENT)


def backup_name(kind: str) -> str:
    """A name for a backup made now."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{kind}.duckdb"


def list_backups(folder: Path) -> list[Path]:
    """The backups in the state folder, newest first."""
    # One dated in the future comes from before the clock was set back, and is older than the rest.
    now, found = backup_name("~"), (folder / "backups").glob("*.duckdb")
    return sorted(found, key=lambda path: (path.name <= now, path.name), reverse=True)


def damaged(path: Path, how: str) -> Damaged:
    """The error for a database that is lost. Starting afresh is the user's choice, never ours."""
    saved = list_backups(path.parent)
    offer = f"`sleeptime restore` goes back to {saved[0]}" if saved else "There is no backup of it"
    return Damaged(f"{path} {how}. {offer}. To start afresh, move {path.parent} away.")


def trouble(path: Path, error: BaseException) -> UserError | None:
    """What a DuckDB error means for the user, if it is about the disk."""
    said = str(error) if isinstance(error, duckdb.Error) else ""
    for cause in map(os.strerror, _DISK):
        if cause in said:
            named = re.search(f'"(/[^"]*)": {cause}', said)
            folder = (Path(named[1]) if named else path).parent
            return UserError(f"Cannot write a database in {folder}: {cause}.")
    return damaged(path, "is damaged") if _DAMAGE.search(said) else None
