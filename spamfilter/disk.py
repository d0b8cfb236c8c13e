"""Files that are private to their owner, and names that outlast a power cut."""

import os


def private(path: str, flags: int) -> int:
    """An opener for `open` that keeps a new file to its owner."""
    return os.open(path, flags, 0o600)


def sync_folder(path: str) -> None:
    """Make the names in a folder durable."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
