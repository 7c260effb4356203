"""`sleeptime ui`, and a Chromium to open it in."""

import shutil
import subprocess
from contextlib import contextmanager

from product import BIN

CHROMIUM = shutil.which("chromium")
# Without these, Chromium calls its maker's servers in the background.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@contextmanager
def serving(*arguments, **options):
    """The running command, with the first link that it printed as `link`."""
    command = [BIN / "sleeptime", "ui", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.link = process.stdout.readline().strip()
            yield process
        finally:
            process.kill()
