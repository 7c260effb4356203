"""`sleeptime`. Each module of this folder adds its commands to the group."""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from .command import sleeptime


def main() -> None:
    """Run the command line."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    sleeptime.main(sys.argv[1:], "sleeptime")
