"""Let the accounts' threads play their rounds one at a time, without a slow one holding up all."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

_LOOK_SECONDS = 0.1


class _Holder(NamedTuple):
    safe_until: float
    call_off: Callable[[], None]


class Turns:
    """A lock whose holder can be told to let go. A round may end anywhere, as if by Ctrl-C."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holder: _Holder | None = None

    @contextmanager
    def take(
        self,
        is_urgent: Callable[[], bool] = lambda: False,
        patience_seconds: float = 0,
        call_off: Callable[[], None] = lambda: None,
        safe_seconds: float = 0,
    ) -> Iterator[None]:
        """Wait for the turn. Urgent work that has run out of patience calls the holder off.

        Others may do the same to us through `call_off`, but not in our first `safe_seconds`.
        """
        urgent_since = time.monotonic()
        while not self._lock.acquire(timeout=_LOOK_SECONDS):
            now, holder = time.monotonic(), self._holder
            if not is_urgent():
                urgent_since = now
            elif holder and now - max(urgent_since, holder.safe_until) > patience_seconds:
                holder.call_off()
        try:
            self._holder = _Holder(time.monotonic() + safe_seconds, call_off)
            yield
        finally:
            self._holder = None
            self._lock.release()

    def wait_until_free(self, seconds: float) -> None:
        if self._lock.acquire(timeout=seconds):
            self._lock.release()
