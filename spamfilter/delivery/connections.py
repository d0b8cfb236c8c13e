"""Accept clients, give each a thread, and hang up on those that dawdle."""

import logging
import math
import selectors
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from spamfilter.delivery import limits
from spamfilter.delivery.reasons import describe_fault

READ_BYTES = 1 << 16
SWEEP_SECONDS = 0.25

log = logging.getLogger(__name__)


class Connection:
    """One client. Its thread blocks on the socket, and the accepting thread watches the clock."""

    def __init__(self, client: socket.socket, memory: limits.Memory) -> None:
        self.socket = client
        self.buffer = limits.MessageBuffer(memory)
        self._is_tcp = client.family != socket.AF_UNIX
        self.has_work = False
        """Whether a message has begun and is not yet answered."""
        self.waiting_since = math.inf
        """Since when the next move has been the client's. Our own work is never cut off."""
        self.allow(limits.TRANSFER_SECONDS)

    def allow(self, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds

    def receive(self) -> bytes:
        if sys.platform == "linux" and self._is_tcp:
            # Postfix holds a message back until its last packet, which needs no reply, has been
            # acknowledged. The kernel would put that off for 40 ms.
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        self.waiting_since = time.monotonic()
        data = self.socket.recv(READ_BYTES)
        self.waiting_since = math.inf
        return data

    def send(self, pieces: Iterable[bytes | memoryview]) -> None:
        self.allow(limits.TRANSFER_SECONDS)
        self.waiting_since = time.monotonic()
        # Small pieces leave in one write; large ones are not copied.
        with self.socket.makefile("wb", READ_BYTES) as output:
            output.writelines(pieces)
        self.waiting_since = math.inf

    def send_last(self, pieces: Iterable[bytes | memoryview]) -> None:
        """Send, and tell the client at once that no more is coming: spamc waits to hear it."""
        self.send(pieces)
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)

    def hang_up(self) -> None:
        """Wake the connection's thread, wherever it is blocked on the client."""
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)


Handler = Callable[[Connection], None]


class Connections:
    """Every open connection. Only the thread that made this may call it."""

    def __init__(self) -> None:
        self._open: set[Connection] = set()
        self._lock = threading.Lock()
        self._memory = limits.Memory()
        self._threads = ThreadPoolExecutor(limits.MAX_CONNECTIONS)
        self._stopping = False
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def accept_until_signalled(self, handlers: Mapping[socket.socket, Handler]) -> None:
        with selectors.DefaultSelector() as selector:
            for listener in handlers:
                selector.register(listener, selectors.EVENT_READ, listener)
            next_sweep = 0.0
            while not self._stopping:
                for key, _ in selector.select(SWEEP_SECONDS):
                    self._accept(key.data, handlers[key.data])
                if (now := time.monotonic()) >= next_sweep:
                    next_sweep = now + SWEEP_SECONDS
                    for connection in self._waiting():
                        if connection.deadline < now:
                            self._drop(connection, "too slow")
        # Clients that the kernel has queued believe that they are being served.
        for listener, handler in handlers.items():
            for _ in range(limits.MAX_CONNECTIONS):
                if not self._accept(listener, handler):
                    break

    def finish(self) -> None:
        """Let the messages in hand be answered, then end every connection."""
        began = time.monotonic()
        while self._open:
            waited = time.monotonic() - began
            for connection in self._waiting():
                grace = limits.GRACE_SECONDS if connection.has_work else limits.IDLE_GRACE_SECONDS
                if waited > grace:
                    connection.hang_up()
            time.sleep(0.02)
        self._threads.shutdown()

    def _accept(self, listener: socket.socket, handler: Handler) -> bool:
        if len(self._open) >= limits.MAX_CONNECTIONS and not self._make_room():
            # The newcomer waits in the kernel's queue.
            time.sleep(0.01)
            return False
        try:
            client, _ = listener.accept()
        except (BlockingIOError, ConnectionError):
            return False
        except OSError as error:
            log.warning("cannot accept a connection: %s", error)
            time.sleep(SWEEP_SECONDS)
            return False
        connection = Connection(client, self._memory)
        with self._lock:
            self._open.add(connection)
        self._threads.submit(self._serve, connection, handler)
        return True

    def _make_room(self) -> bool:
        """Drop the client that has been silent longest, or idle ones could shut everyone out."""
        silent = self._waiting(limits.CROWDED_SILENCE_SECONDS)
        if silent:
            self._drop(min(silent, key=lambda other: other.waiting_since), "too many connections")
        return bool(silent)

    def _serve(self, connection: Connection, handler: Handler) -> None:
        try:
            handler(connection)
        except OSError as error:
            log.warning("lost a client: %s", error)
        except Exception as error:
            log.error("%s", describe_fault(error))
        finally:
            connection.buffer.release()
            with self._lock:
                self._open.discard(connection)
            connection.socket.close()

    def _waiting(self, seconds: float = 0) -> list[Connection]:
        """Return the connections that have waited on their clients for at least this long."""
        then = time.monotonic() - seconds
        with self._lock:
            return [connection for connection in self._open if connection.waiting_since <= then]

    def _drop(self, connection: Connection, why: str) -> None:
        log.warning("hung up on a client: %s", why)
        with self._lock:
            # While it is in the set its descriptor is open, and so cannot be another client's.
            if connection in self._open:
                self._open.remove(connection)
                connection.hang_up()
