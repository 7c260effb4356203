"""Opens the store, and finishes what a crash or a failed write left half done."""

from collections.abc import Generator
from contextlib import closing, contextmanager, suppress

from ..store import snapshot
from .forget import rebuild, tombstones
from .publish.publishing import publish
from .runtime import Runtime
from .settings import Settings


@contextmanager
def opened(settings: Settings, *, wait: float = -1) -> Generator[Runtime]:
    """The runtime for one command. After `wait` seconds it raises `filelock.Timeout`."""
    with closing(Runtime(settings, wait=wait)) as runtime:
        recover(runtime)
        yield runtime


def recover(runtime: Runtime) -> None:
    """Finish an interrupted `forget` or publish, and redact what older rules let through."""
    tombstones.catch_up(runtime, runtime.store)
    # A full disk or a bad backup must not keep `status` from saying so, or `restore` out.
    with suppress(Exception):
        rebuild.rebuild_if_due(runtime)
    with suppress(Exception):
        publish(runtime)


def repair(runtime: Runtime) -> None:
    """Retry what `recover` could not finish, and replace a snapshot that will not open."""
    rebuild.rebuild_if_due(runtime)
    publish(runtime)
    try:
        with snapshot.opened(runtime.snapshot) as published:
            published.places()
    except snapshot.Unreadable:
        snapshot.publish(runtime.store, runtime.snapshot)
