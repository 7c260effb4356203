"""`sleeptime-hook`: an agent's event on stdin, context or a denial on stdout.

It exits 0 whatever happens, because another code can block the user's prompt. So even its own
modules are imported only where a failure is caught.
"""

import _thread
import os
import time

DEADLINE = 3.0
"""Seconds until the hook gives up. `connect` has the agents wait for 5."""


def main() -> None:
    """Answer one event."""
    try:
        _thread.start_new_thread(_give_up, ())
        from .events import read, shell_call

        if script := shell_call(event := read()):
            from .guard import check

            check(event, script)
        else:
            from .answer import answer

            answer(event)
    finally:
        os._exit(0)


def _give_up() -> None:
    time.sleep(DEADLINE)
    os._exit(0)
