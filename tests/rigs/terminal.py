"""Runs `sleeptime` on a terminal, and types at its prompts."""

import os
import pty
import select
import subprocess
import termios

from product import BIN, eventually


def converse(arguments, *turns):
    """The exit code and the screen. A turn is a prompt to wait for, and keys or their function.

    Keys that end in a newline answer a question. Others wait until single keys are being read.
    """
    ours, theirs = pty.openpty()
    command = [BIN / "sleeptime", *map(str, arguments)]
    process = subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    )
    os.close(theirs)
    screen, seen = b"", 0

    def read():
        assert select.select([ours], [], [], 180)[0], screen.decode()
        try:
            return os.read(ours, 65536)
        except OSError:  # the command has ended
            return b""

    try:
        for prompt, keys in turns:
            while (place := screen.find(prompt.encode(), seen)) < 0:
                more = read()
                assert more, f"{prompt!r} never came in:\n{screen.decode()}"
                screen += more
            seen, keys = place + len(prompt), keys() if callable(keys) else keys
            if not keys.endswith("\n"):
                eventually(lambda: not termios.tcgetattr(ours)[3] & termios.ICANON)
            os.write(ours, keys.encode())
        screen += b"".join(iter(read, b""))
        assert b"Traceback" not in screen, screen.decode()
        return process.wait(), screen.decode().replace("\r\n", "\n")
    finally:
        process.kill()
        process.wait()
        os.close(ours)
