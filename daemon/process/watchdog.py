"""What the daemon tells systemd."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

from ...store.lock import OwnedLock

LONGEST_HOLD = 3600
"""Seconds after which work that still holds the store counts as an endless loop."""


class Watchdog:
    """Tells long work, such as a `forget` in a large database, from a deadlock."""

    def __init__(self, lock: OwnedLock) -> None:
        self.interval = min(int(os.environ.get("WATCHDOG_USEC", 0)) / 4e6 or 30, 30)
        self._lock = lock
        self._taken, self._since = 0, time.monotonic()
        self._effort: list[str] = []

    def moving(self) -> bool:
        """Whether the store is free, has changed hands, or is held by a thread at work."""
        holder, taken = self._lock.holder, self._lock.taken
        if not holder or taken != self._taken:
            self._taken, self._since = taken, time.monotonic()
            return True
        with suppress(OSError):
            thread = Path(f"/proc/self/task/{holder}")
            state, *numbers = (thread / "stat").read_text().rpartition(")")[2].split()
            status = (thread / "status").read_text().splitlines()
            cpu, wakings = numbers[10:12], [line for line in status if "ctxt_switches" in line]
            old, self._effort = self._effort, cpu + wakings
            if state == "S" and old == self._effort:  # asleep since the last look
                return False
        return time.monotonic() < self._since + LONGEST_HOLD


def notify(state: str) -> None:
    """Tell systemd, if it is listening."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.setblocking(False)
            link.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
