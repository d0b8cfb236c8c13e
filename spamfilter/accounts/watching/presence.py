"""Whether a home has a watcher. It locks a file while it runs, and leaves its process ID there."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spamfilter.errors import ConfigError
from spamfilter.system.disk import private
from spamfilter.system.locks import attempts, try_record_lock

LOCK_NAME = "watch.lock"
# Someone who only looks holds the lock for a moment, and a watcher that is stopping for longer.
_WAIT_SECONDS = 3


@contextmanager
def as_the_watcher(home: str) -> Iterator[None]:
    failure = ConfigError(f"Another `spamfilter run --watch` is already serving {home}.")
    with open(os.path.join(home, LOCK_NAME), "ab", opener=private) as file:
        for _ in attempts(_WAIT_SECONDS, failure):
            if try_record_lock(file.fileno()):
                break
        file.truncate(0)
        file.write(b"%d\n" % os.getpid())
        file.flush()
        yield


def is_watched(home: str) -> bool:
    """The watcher itself must not ask, since closing the file would give up its lock."""
    with suppress(OSError), open(os.path.join(home, LOCK_NAME), "rb") as file:
        return not try_record_lock(file.fileno(), fcntl.LOCK_SH)
    return False


def was_watched(home: str) -> bool:
    """Has a watcher run, with no `run` or `sync` since it stopped?"""
    path = os.path.join(home, LOCK_NAME)
    return os.path.exists(path) and os.path.getsize(path) > 0


def forget_stopped_watcher(home: str) -> None:
    """Note that rounds are now played some other way."""
    with suppress(OSError), open(os.path.join(home, LOCK_NAME), "r+b") as file:
        if try_record_lock(file.fileno()):
            file.truncate(0)
