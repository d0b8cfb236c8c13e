"""Writes that outlast a power cut."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from spamfilter.errors import MailboxError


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


def write_whole(draft: str, path: str, blocks: Iterable[bytes]) -> None:
    """Write `draft`, then rename it, so that `path` is never seen in part."""
    try:
        with open(draft, "wb", opener=private) as file:
            file.writelines(blocks)
            file.flush()
            os.fsync(file.fileno())
        os.rename(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


@contextmanager
def writing(path: str) -> Iterator[None]:
    """Name the place in a fault such as a full disk, which the system reports without one."""
    try:
        yield
    except OSError as error:
        raise MailboxError(
            f"Cannot write to {error.filename or path}: {error.strerror}. No mail was lost."
        ) from error
