"""Writes that outlast a power cut."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from spamfilter.errors import MailboxError
from spamfilter.system.disk import private, sync_folder
from spamfilter.system.home import make_home


def write_whole(
    draft: str, path: str, blocks: Iterable[bytes], opener: Callable[[str, int], int] = private
) -> None:
    """Write `draft`, then rename it, so that `path` is never seen in part."""
    try:
        with open(draft, "wb", opener=opener) as file:
            file.writelines(blocks)
            file.flush()
            os.fsync(file.fileno())
        os.rename(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def recovery_path(home: str, mailbox_name: str, kind: str) -> str:
    """Name a file about work in progress. It is in the home folder: a spool is not writable."""
    digest = hashlib.sha256(os.fsencode(mailbox_name)).hexdigest()[:16]
    return os.path.join(home, f"recovery-{digest}.{kind}")


def write_durably(path: str, blocks: Iterable[bytes]) -> None:
    """Create or replace a recovery file."""
    with writing(path):
        make_home(os.path.dirname(path))
        write_whole(f"{path}.draft", path, blocks)
        sync_folder(os.path.dirname(path))


def remove_durably(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
        sync_folder(os.path.dirname(path))


@contextmanager
def writing(path: str) -> Iterator[None]:
    """Name the place in a fault such as a full disk, which the system reports without one."""
    try:
        yield
    except OSError as error:
        raise MailboxError(
            f"Cannot write to {error.filename or path}: {error.strerror}. No mail was lost."
        ) from error
