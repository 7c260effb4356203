"""The one back-off formula."""


def backoff(failures: int, first: float, longest: float) -> float:
    """Seconds to wait after some failures in a row: `first`, then doubling up to `longest`."""
    return min(first * 2 ** min(failures - 1, 32), longest)
