"""Wait for a lock that another process holds."""

import fcntl
import time
from collections.abc import Iterator

_PAUSE_SECONDS = 0.01


def attempts(seconds: float, failure: Exception) -> Iterator[None]:
    """Pace the tries at a lock, and raise `failure` when the time is up.

    Unlike a blocking call, this has a deadline, and Ctrl-C can interrupt it.
    """
    deadline = time.monotonic() + seconds
    while True:
        yield
        if time.monotonic() > deadline:
            raise failure
        time.sleep(_PAUSE_SECONDS)


def try_record_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    """Try an fcntl lock. Unlike `flock`, it is not inherited by workers that might outlive us."""
    try:
        fcntl.lockf(descriptor, kind | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
