"""A re-entrant lock that says who holds it."""

import threading


class OwnedLock:
    """Lets one thread in at a time. The holder is what tells long work from a deadlock."""

    def __init__(self) -> None:
        self.holder = 0
        """The system's id of the thread that holds it, or 0."""
        self.taken = 0
        """How often it has changed hands."""
        self._lock = threading.RLock()
        self._depth = 0

    @property
    def mine(self) -> bool:
        """Whether this thread holds it."""
        return self.holder == threading.get_native_id()

    def acquire(self, timeout: float = -1) -> bool:
        """Wait for it, by default for ever, and say whether it came."""
        if not self._lock.acquire(timeout=timeout):
            return False
        if not self._depth:
            self.holder, self.taken = threading.get_native_id(), self.taken + 1
        self._depth += 1
        return True

    def release(self) -> None:
        """Undo one `acquire`."""
        self._depth -= 1
        if not self._depth:
            self.holder = 0
        self._lock.release()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()
