"""Tells whether a file has changed, without reading it."""

import os

Stamp = tuple[int, ...]


def stamp(path: str) -> Stamp:
    """A value that changes whenever the file does. Empty when there is no such file."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
