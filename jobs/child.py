"""A child process that cannot outlive its parent."""

import fcntl
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any


class Child(subprocess.Popen[bytes]):
    """It leads a process group, so whatever it starts ends with it."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        watched, held = os.pipe()
        self._parent_end = open(held, "wb")  # noqa: SIM115
        with open(watched, "rb"):
            try:
                super().__init__(command, pass_fds=[watched], process_group=0, **options)
            except BaseException:
                self._parent_end.close()
                raise
            if sys.platform == "linux":
                # The kernel kills the group when we die, even if it is stuck or stopped.
                fcntl.fcntl(watched, fcntl.F_SETOWN, -self.pid)
                fcntl.fcntl(watched, fcntl.F_SETSIG, signal.SIGKILL)
                fcntl.fcntl(watched, fcntl.F_SETFL, os.O_ASYNC)

    def end(self) -> None:
        """Kill the group, wait for its leader, and close the pipes."""
        with suppress(OSError), self, self._parent_end:
            os.killpg(self.pid, signal.SIGKILL)
