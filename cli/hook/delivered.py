"""The ids of the bullets that an agent already has in its context.

The hook keeps them, not the daemon: only the hook knows what it printed, and so they also
outlast a daemon that stops.
"""

import os

from ...client.places import state

KEPT = 500
"""How many contexts are remembered."""


def last_time() -> float | None:
    """When the hook last gave any agent a bullet."""
    return max((moment for moment, _ in _files()), default=None)


class Told:
    """One session or subagent. Without a session's id nothing is remembered."""

    def __init__(self, session: object, subagent: object) -> None:
        # A remainder serves as the hash, since importing hashlib would slow every call.
        number = int.from_bytes(ascii((session, subagent or "")).encode()) % (2**128 - 159)
        self._path = state("told", f"{number:x}") if session else ""

    def read(self) -> list[str]:
        """The ids so far."""
        try:
            with open(self._path, "rb") as file:
                return file.read().decode(errors="replace").split()
        except OSError:
            return []

    def add(self, ids: list[str]) -> None:
        """Append ids, in one write: hooks of parallel calls run at the same time."""
        if not self._path:
            return
        if not os.path.exists(self._path):
            for folder in (state(), state("told")):
                os.makedirs(folder, 0o700, exist_ok=True)
            _prune()
        handle = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        os.write(handle, "".join(f"{id}\n" for id in ids).encode())
        os.close(handle)

    def clear(self) -> None:
        """Forget them all."""
        _remove(self._path)


def _prune() -> None:
    """Drop the older half at once, so that few calls pay for reading the files' times."""
    if len(os.listdir(state("told"))) >= KEPT:
        for _, path in sorted(_files())[: -KEPT // 2]:
            _remove(path)


def _files() -> list[tuple[float, str]]:
    try:
        with os.scandir(state("told")) as entries:
            return [(entry.stat().st_mtime, entry.path) for entry in entries]
    except OSError:
        return []


def _remove(path: str) -> None:
    try:  # noqa: SIM105 - importing contextlib would slow every call
        os.unlink(path)
    except OSError:
        pass
