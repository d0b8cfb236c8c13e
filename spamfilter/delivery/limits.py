"""What a client may cost the daemon, and how it is told that it asks too much."""

import os
import threading

MAX_CONNECTIONS = 256
MAX_REQUEST_BYTES = 64 << 20
# Every connection may hold this much mail. Beyond it, all of them share one allowance.
OWN_BYTES = 1 << 20
SHARED_BYTES = 256 << 20

# For a message to arrive, and again for its reply to be taken.
TRANSFER_SECONDS = 30.0
# A mail server keeps its milter connection open for as long as the SMTP session lasts.
MILTER_IDLE_SECONDS = 7200.0
# When every connection is taken, a client silent for this long gives way to a new one.
CROWDED_SILENCE_SECONDS = 1.0
# After SIGTERM: for a client that has begun its message, and for one that has not.
GRACE_SECONDS = 10.0
IDLE_GRACE_SECONDS = 0.5


class RefusedError(Exception):
    """A request that we will not serve. The text is ours alone: it goes to the client and log."""

    def __init__(self, text: str, status: int = os.EX_PROTOCOL) -> None:
        super().__init__(text)
        self.status = status


class Memory:
    """The allowance for large messages that all connections share."""

    def __init__(self) -> None:
        self._free_bytes = SHARED_BYTES
        self._lock = threading.Lock()

    def take(self, count: int) -> None:
        with self._lock:
            if count > self._free_bytes:
                raise RefusedError("busy", os.EX_TEMPFAIL)
            self._free_bytes -= count

    def give_back(self, count: int) -> None:
        with self._lock:
            self._free_bytes += count


class MessageBuffer:
    """One connection's message as it arrives, kept within the limits."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._data = bytearray()
        self._taken_bytes = 0

    def add(self, data: bytes) -> None:
        size = len(self._data) + len(data)
        check_size(size)
        if (wanted := size - OWN_BYTES - self._taken_bytes) > 0:
            self._memory.take(wanted)
            self._taken_bytes += wanted
        self._data += data

    def message(self) -> bytes:
        """Hand the message over. It counts against the allowance until `release`."""
        raw = bytes(self._data)
        self._data.clear()
        return raw

    def release(self) -> None:
        self._data.clear()
        self._memory.give_back(self._taken_bytes)
        self._taken_bytes = 0


def check_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        raise RefusedError("too-large", os.EX_DATAERR)
