"""Files that are private to their owner, and getting them onto the disk."""

import os
import sys


def private(path: str, flags: int) -> int:
    """An opener for `open` that keeps a new file to its owner."""
    return os.open(path, flags, 0o600)


def start_saving(descriptor: int) -> None:
    """Have Linux write a file out, without waiting, and reuse the memory of what is written."""
    if sys.platform == "linux":
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def sync_folder(path: str) -> None:
    """Make the names in a folder durable."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
