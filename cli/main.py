"""`sleeptime`. Each module of this folder adds its commands to the group."""

import gc
import pkgutil
from importlib import import_module
from pathlib import Path

import click

from .command import sleeptime


def commands() -> click.Group:
    """The group, with every command in it."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name != "hook":  # which is a program of its own
            name = f"{module.name}.command" if module.ispkg else module.name
            import_module(f".{name}", __package__)
    return sleeptime


def main() -> None:
    """Run the command line."""
    gc.set_threshold(50_000)  # at 700, collecting takes longer than loading 100,000 rows
    commands().main(prog_name="sleeptime")
