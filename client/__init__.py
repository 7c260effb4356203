"""What an agent's own code imports. Standard library only.

The names load at first use, because the hook imports this package at each of an agent's prompts.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .agent import Client, Lesson, Recalled
    from .wire import DaemonDownError, RefusedError
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import agent, wire

        return getattr(wire if name.endswith("Error") else agent, name)


__all__ = ["Client", "DaemonDownError", "Lesson", "Recalled", "RefusedError"]
