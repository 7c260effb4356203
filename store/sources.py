"""Where logs are, and how far each file has been read."""

from collections.abc import Iterable

from msgspec import Struct

from ..playbook.reading import Position
from .database import Store


class Source(Struct, frozen=True):
    """A log file or a folder of them."""

    path: str
    project: str = ""
    """The project of all its sessions. Empty to go by each session's folder."""
    trusted: bool = False
    """The user in its logs is the owner."""
    attached: bool = False


class File(Position, frozen=True):
    """A log file that has been read."""

    source: str = ""
    size: int = 0
    withheld: tuple[str, ...] = ()
    """The sessions of excluded projects, whose events were passed over."""


def sources(store: Store) -> list[Source]:
    """Every source that was ever named, attached or not."""
    return store.load(Source, "FROM sources ORDER BY path")


def put_sources(store: Store, changed: Iterable[Source]) -> None:
    """Add or replace sources."""
    store.append("sources", changed, upsert=True)


def stamps(store: Store, paths: list[str]) -> dict[str, str]:
    """The stamps of those files that have been read."""
    return dict(store.rows("SELECT path, stamp FROM files WHERE path IN (FROM unnest(?))", paths))


def files(store: Store, paths: list[str]) -> dict[str, File]:
    """Those files that have been read."""
    found = store.load(File, "FROM files WHERE path IN (FROM unnest(?))", paths)
    return {file.path: file for file in found}


def troubled(store: Store) -> list[File]:
    """The files in which something was passed over."""
    return store.load(File, "FROM files WHERE problem != '' OR withheld != [] ORDER BY path")


def put_files(store: Store, changed: Iterable[File]) -> None:
    """Record positions. Call it in the transaction that stores the files' events."""
    store.append("files", changed, upsert=True)


def paths_in(store: Store, source: str) -> list[str]:
    """The files that have been read in a folder, or the one with that path."""
    query = "SELECT path FROM files WHERE starts_with(path || '/', ?)"
    return store.column(query, f"{source.rstrip('/')}/")


def rewind(store: Store, paths: list[str]) -> None:
    """Have files read again from the start. Events that are stored already stay single."""
    store.rows("DELETE FROM files WHERE path IN (FROM unnest(?))", paths)


def add_copies(store: Store, copies: set[tuple[str, str]]) -> None:
    """Record that sessions, which were first read elsewhere, are in some further files."""
    store.append("session_copies", copies, "session path", upsert=True)


def sessions_in(store: Store, source: str) -> set[str]:
    """The sessions that were found in a file or folder, first or as a later copy."""
    query = """SELECT id FROM (
        SELECT id, path FROM sessions UNION ALL SELECT session, path FROM session_copies
    ) WHERE starts_with(path || '/', ?)"""
    return set(store.column(query, f"{source.rstrip('/')}/"))
