"""Everything that users and agents can ask for. The CLI, socket, HTTP and MCP call `perform`."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..playbook.errors import UserError
from .operation import REGISTERED, Operation
from .runtime import Runtime


@cache
def operations() -> dict[str, Operation]:
    """Every operation, by name. A feature keeps its own in files named `*operations.py`."""
    for path in sorted(Path(__file__).parent.glob("*/*operations.py")):
        import_module(f".{path.parent.name}.{path.stem}", __package__)
    return REGISTERED


def perform(runtime: Runtime, name: str, arguments: object) -> Any:
    """Run an operation."""
    if name not in operations():
        raise UserError(f"There is no operation {name!r}. After an upgrade, restart the daemon.")
    return operations()[name](runtime, arguments)
