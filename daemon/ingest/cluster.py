"""Reads logs on a Dask cluster, in place of the local workers."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...adapters.tailer import reader
from ...playbook.errors import UserError
from ...playbook.reading import Position, Reading
from ..workers import in_order

Reader = Callable[[Iterable[Position]], Iterator[Reading]]

TIMEOUT_SECONDS = 15
"""Seconds to wait for the scheduler, and for its first worker."""


@contextmanager
def connect(address: str, roots: Sequence[str]) -> Generator[Reader]:
    """Connect to a scheduler whose workers can all see some paths."""
    try:
        dask: Any = import_module("distributed")
    except ImportError as error:
        raise UserError(
            "`--cluster` needs Dask. Install sleeptime with its `cluster` extra."
        ) from error
    try:
        client = dask.Client(address, timeout=TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address}.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=TIMEOUT_SECONDS)
            answers: dict[str, object] = client.run(_sight, roots, on_error="return")
        except Exception as error:  # Dask raises whatever unpickling our function did
            raise UserError(
                f"The cluster at {address} has no worker that runs sleeptime."
            ) from error
        for worker, answer in answers.items():
            if answer != _sight(roots):
                raise UserError(
                    f"The Dask worker {worker} needs sleeptime {version('sleeptime')}, and the "
                    "logs at the same paths as on this machine."
                )
        executor = client.get_executor(pure=False)
        ahead = 2 * sum(client.nthreads().values())
        try:
            yield lambda positions: in_order(executor, reader.read, positions, ahead)
        except dask.KilledWorker as error:
            raise UserError(
                "Dask's workers keep dying. What was read is stored: run it again."
            ) from error


def _sight(roots: Sequence[str]) -> tuple[str, list[bool]]:
    return version("sleeptime"), [Path(root).exists() for root in roots]
