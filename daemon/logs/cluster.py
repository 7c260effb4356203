"""Reads logs on a Dask cluster, in place of the local workers."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...adapters import tailer
from ...playbook.reading import Position, Reading
from ...playbook.refusal import Refusal
from ..workers import in_order

Reader = Callable[[Iterable[Position]], Iterator[Reading]]

PATIENCE = 15
"""Seconds to wait for the scheduler, and for its first worker."""


@contextmanager
def reader(address: str, roots: Sequence[str]) -> Generator[Reader]:
    """Connect to a scheduler whose workers can all see some paths."""
    try:
        dask: Any = import_module("distributed")
    except ImportError as error:
        raise Refusal(
            "`--cluster` needs Dask. Install sleeptime with its `cluster` extra."
        ) from error
    try:
        client = dask.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Refusal(f"No Dask scheduler answers at {address}.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
            answers: dict[str, object] = client.run(_sight, roots, on_error="return")
        except Exception as error:  # Dask raises whatever unpickling our function did
            raise Refusal(f"The cluster at {address} has no worker that runs sleeptime.") from error
        for worker, answer in answers.items():
            if answer != _sight(roots):
                raise Refusal(
                    f"The Dask worker {worker} needs sleeptime {version('sleeptime')}, and the "
                    "logs at the same paths as on this machine."
                )
        executor = client.get_executor(pure=False)
        ahead = 2 * sum(client.nthreads().values())
        try:
            yield lambda positions: in_order(executor, tailer.read, positions, ahead)
        except dask.KilledWorker as error:
            raise Refusal(
                "Dask's workers keep dying. What was read is stored: run it again."
            ) from error


def _sight(roots: Sequence[str]) -> tuple[str, list[bool]]:
    return version("sleeptime"), [Path(root).exists() for root in roots]
