"""Keeps an idle daemon small. Without glibc this does nothing."""

import ctypes

_LIBC = ctypes.CDLL(None)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tighten() -> None:
    """Use one heap. By default each thread gets its own, which stays as large as its last job."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 8 << 20)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 8 << 20)


def trim() -> None:
    """Give freed memory back to the system, also what lies below blocks still in use."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
