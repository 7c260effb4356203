"""A file's bytes, whatever they mean: plain or compressed, and whether they are still the same."""

import gzip
import os
import sys
import zlib
from io import BufferedIOBase

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAMAGE = (gzip.BadGzipFile, zlib.error, zstd.ZstdError)
"""What corrupt compressed data raises. Data that merely ends early raises EOFError."""

_BLOCK = 4096
_SAMPLES = 16


def fingerprint(file: BufferedIOBase, size: int) -> int:
    """A checksum of the first `size` bytes, at a fixed cost.

    Past 64 KiB it samples both ends and evenly between. An edit that changes a length shifts the
    last sample; one that keeps every length and misses every sample is not seen.
    """
    if size <= _SAMPLES * _BLOCK:
        return zlib.crc32(os.pread(file.fileno(), size, 0))
    starts = ((size - _BLOCK) * n // (_SAMPLES - 1) for n in range(_SAMPLES))
    return zlib.crc32(b"".join(os.pread(file.fileno(), _BLOCK, start) for start in starts))


def content(file: BufferedIOBase) -> BufferedIOBase:
    """The file itself, or its decompressed bytes. Those can seek only by reading from the start."""
    magic = os.pread(file.fileno(), 4, 0)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    if (
        magic == b"\x28\xb5\x2f\xfd" or magic[1:] == b"\x2a\x4d\x18"
    ):  # pzstd opens with a skip frame
        return zstd.ZstdFile(file)
    return file


def skip_line(stream: BufferedIOBase) -> bool:
    """Pass over the rest of a line in little memory. False if its end is not written yet."""
    while piece := stream.readline(1 << 20):
        if piece.endswith(b"\n"):
            return True
    return False
