"""Lock an mbox as procmail, Postfix and Dovecot do: with fcntl, and with a NAME.lock file."""

import errno
import fcntl
import os
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from spamfilter.errors import MailboxError
from spamfilter.system.disk import create_if_missing
from spamfilter.system.locks import attempts, try_record_lock

WAIT_SECONDS = 60.0
# procmail's limit, which is the most patient.
STALE_SECONDS = 1024

_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


@contextmanager
def locked(path: str, create: bool = False) -> Iterator[int]:
    """Give a descriptor of the mbox that nobody else is writing to.

    Open the file no other way meanwhile: closing any descriptor of it drops an fcntl lock.
    """
    for _ in _attempts(path):
        if create:
            create_if_missing(path)
        # Programs take the two locks in different orders, so never wait while holding one.
        with ExitStack() as held:
            # Ctrl-C takes effect once the mbox is whole and unlocked.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
            held.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            # `create_if_missing` does not follow a link to a file that is yet to be made.
            descriptor = os.open(path, os.O_RDWR | (os.O_CREAT if create else 0), 0o600)
            held.callback(os.close, descriptor)
            if (
                try_record_lock(descriptor, fcntl.LOCK_EX)
                and _try_dotlock(os.path.realpath(path), held)
                and os.path.samestat(os.fstat(descriptor), os.stat(path))
            ):
                yield descriptor
                return


@contextmanager
def between_writes(descriptor: int, path: str) -> Iterator[None]:
    """Wait for any delivery or rewrite to end, and hold off the next."""
    for _ in _attempts(path):
        if try_record_lock(descriptor, fcntl.LOCK_SH):
            break
    try:
        yield
    finally:
        fcntl.lockf(descriptor, fcntl.LOCK_UN)


def _attempts(path: str) -> Iterator[None]:
    failure = MailboxError(
        f"Another program has kept {path} locked for {WAIT_SECONDS:.0f} seconds. Try again later; "
        f"if no mail program is running, delete {path}.lock."
    )
    return attempts(WAIT_SECONDS, failure)


def _try_dotlock(path: str, held: ExitStack) -> bool:
    """Link a file of our own to NAME.lock. The caller holds the fcntl lock."""
    lock = f"{path}.lock"
    ours = os.path.join(os.path.dirname(path), f".{os.path.basename(path)}.spamfilter.lock")
    with suppress(FileNotFoundError, PermissionError):
        status = os.stat(lock)
        # A lock of ours without the fcntl lock beside it was left by a crash.
        if time.time() - status.st_mtime > STALE_SECONDS or os.path.samefile(lock, ours):
            os.unlink(lock)
    try:
        with open(ours, "wb"):
            held.callback(os.unlink, ours)
        os.link(ours, lock)
    except FileExistsError:
        return False
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EOPNOTSUPP):
            raise
        # Only the mail group may create files in the spool. Its programs all honour fcntl.
        return not os.path.exists(lock)
    held.callback(os.unlink, lock)
    return True
