"""`@operation`, which offers a function to every interface. api.py finds them all."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import msgspec

from ..playbook.errors import UserError
from .runtime import Runtime

F = TypeVar("F", bound=Callable[..., Any])

Access = Literal["read", "write", "admin"]
"""Who may call over a network: any agent, an agent that may contribute, or the owner."""

Effect = Literal["reads", "repeatable", "adds", "overwrites"]
"""What a tool does: only reads, adds but once however often it is called, adds, or replaces."""


@dataclass(frozen=True)
class Operation:
    """A function of the open `Runtime` and named arguments. Every interface calls these."""

    function: Callable[..., Any]
    access: Access
    arguments: type[msgspec.Struct]
    tool: Effect | None = None
    self_limiting: bool = False
    """It has no `project`, yet a token that is limited to projects may call it."""

    def __call__(self, runtime: Runtime, arguments: object) -> Any:
        """Check the arguments, run the function, and return its result."""
        try:
            checked = msgspec.convert(arguments, self.arguments)
        except msgspec.ValidationError as error:
            raise UserError(f"Wrong arguments for {self.arguments.__name__}: {error}.") from error
        return self.function(runtime, **msgspec.structs.asdict(checked))


REGISTERED: dict[str, Operation] = {}


def operation(
    access: Access, tool: Effect | None = None, *, self_limiting: bool = False
) -> Callable[[F], F]:
    """Offer a function under its name, less any trailing underscore.

    With `tool`, models get it too, over MCP and in function-calling form.
    `self_limiting` vouches that it keeps to a token's projects by itself: see token_limits.py.
    """

    def register(function: F) -> F:
        name = function.__name__.rstrip("_")
        _, *parameters = inspect.signature(function).parameters.values()
        fields: list[Any] = [
            (each.name, each.annotation, *([] if each.default is each.empty else [each.default]))
            for each in parameters
        ]
        shape = msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True)
        REGISTERED[name] = Operation(function, access, shape, tool, self_limiting)
        return function

    return register
