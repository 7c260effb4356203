"""Everything that users and agents can ask for, each written once."""

import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Literal, TypeVar

import msgspec

from ...playbook.refusal import Refusal
from ..memory import Memory

F = TypeVar("F", bound=Callable[..., Any])

Access = Literal["read", "write", "admin"]
"""Who may call over a network: any agent, an agent that may contribute, or the owner."""

Effect = Literal["reads", "repeatable", "adds", "overwrites"]
"""What a tool does: only reads, adds but once however often it is called, adds, or replaces."""


@dataclass(frozen=True)
class Operation:
    """A function of the open `Memory` and named arguments. Every interface calls these."""

    function: Callable[..., Any]
    access: Access
    arguments: type[msgspec.Struct]
    tool: Effect | None = None


_REGISTERED: dict[str, Operation] = {}


def operation(access: Access, tool: Effect | None = None) -> Callable[[F], F]:
    """Offer a function under its name, less any trailing underscore.

    With `tool`, models get it too, over MCP and in function-calling form.
    """

    def register(function: F) -> F:
        name = function.__name__.rstrip("_")
        _, *parameters = inspect.signature(function).parameters.values()
        fields: list[Any] = [
            (each.name, each.annotation, *([] if each.default is each.empty else [each.default]))
            for each in parameters
        ]
        shape = msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True)
        _REGISTERED[name] = Operation(function, access, shape, tool)
        return function

    return register


@cache
def operations() -> dict[str, Operation]:
    """The operations of every module in this folder."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return _REGISTERED


def perform(memory: Memory, name: str, arguments: object) -> Any:
    """Check an operation's arguments, run it, and return its result."""
    if name not in operations():
        raise Refusal(f"There is no operation {name!r}. After an upgrade, restart the daemon.")
    chosen = operations()[name]
    try:
        checked = msgspec.convert(arguments, chosen.arguments)
    except msgspec.ValidationError as error:
        raise Refusal(f"Wrong arguments for {name}: {error}.") from error
    return chosen.function(memory, **msgspec.structs.asdict(checked))
