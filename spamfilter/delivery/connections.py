"""Accept clients, give each a task, and hang up on those that dawdle."""

import asyncio
import logging
import math
import select
import socket
import sys
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress

from spamfilter.delivery import limits
from spamfilter.delivery.reasons import describe_fault

READ_BYTES = 1 << 16
SWEEP_SECONDS = 0.25

log = logging.getLogger(__name__)


class Connection:
    """One client. Its task waits on the socket, and `Connections` watches the clock."""

    def __init__(self, client: socket.socket, is_local: bool, memory: limits.Memory) -> None:
        # Whether it has taken the listener's mode depends on the system.
        client.setblocking(False)
        self.socket = client
        self.is_local = is_local
        self.buffer = limits.MessageBuffer(memory)
        self.has_work = False
        """Whether a message has begun and is not yet answered."""
        self.waiting_since = math.inf
        """Since when the next move has been the client's. Our own work is never cut off."""
        self._awaited = select.POLLIN
        self._loop = asyncio.get_running_loop()
        self.allow(limits.TRANSFER_SECONDS)

    def allow(self, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds

    async def receive(self, size: int = READ_BYTES) -> bytes:
        if sys.platform == "linux" and not self.is_local:
            # Postfix holds a message back until its last packet, which needs no reply, has been
            # acknowledged. The kernel would put that off for 40 ms.
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        self.waiting_since, self._awaited = time.monotonic(), select.POLLIN
        data = await self._loop.sock_recv(self.socket, size)
        if len(data) == size:
            # A client that always has more to say would never give the others a turn.
            await asyncio.sleep(0)
        self.waiting_since = math.inf
        return data

    async def send(self, pieces: Iterable[bytes | memoryview]) -> None:
        self.allow(limits.TRANSFER_SECONDS)
        self.waiting_since, self._awaited = time.monotonic(), select.POLLOUT
        # Small pieces leave in one write; large ones are not copied.
        pieces = list(pieces)
        for piece in [b"".join(pieces)] if sum(map(len, pieces)) <= READ_BYTES else pieces:
            await self._loop.sock_sendall(self.socket, piece)
        self.waiting_since = math.inf

    async def send_last(self, pieces: Iterable[bytes | memoryview]) -> None:
        """Send, and tell the client at once that no more is coming: spamc waits to hear it."""
        await self.send(pieces)
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)

    def has_moved(self) -> bool:
        """Say whether the client has made its move, and we have been too busy to notice."""
        poller = select.poll()
        poller.register(self.socket, self._awaited)
        return bool(poller.poll(0))

    def hang_up(self) -> None:
        """Wake the connection's task, wherever it is waiting on the client."""
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)


Handler = Callable[[Connection], Awaitable[None]]


class Connections:
    """Every open connection."""

    def __init__(self) -> None:
        self._open: set[Connection] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._memory = limits.Memory()
        self._loop = asyncio.get_running_loop()
        self._handlers: Mapping[socket.socket, Handler] = {}

    async def accept_until(
        self, stopping: asyncio.Event, handlers: Mapping[socket.socket, Handler]
    ) -> None:
        self._handlers = handlers
        self._listen()
        while not stopping.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), SWEEP_SECONDS)
            now = time.monotonic()
            for connection in self._waiting():
                if connection.deadline < now:
                    self._drop(connection, "too slow")
        # Clients that the kernel has queued believe that they are being served.
        for listener in handlers:
            self._accept(listener)
            self._loop.remove_reader(listener)
        self._handlers = {}

    async def finish(self) -> None:
        """Let the messages in hand be answered, then end every connection."""
        began = time.monotonic()
        while self._tasks:
            await asyncio.sleep(0.02)
            waited = time.monotonic() - began
            for connection in self._waiting():
                is_idle = not (connection.has_work or connection.has_moved())
                if waited > (limits.IDLE_GRACE_SECONDS if is_idle else limits.GRACE_SECONDS):
                    connection.hang_up()

    def _listen(self) -> None:
        for listener in self._handlers:
            self._loop.add_reader(listener, self._accept, listener)

    def _pause(self, listener: socket.socket, seconds: float) -> None:
        """Leave newcomers in the kernel's queue for a while."""
        self._loop.remove_reader(listener)
        self._loop.call_later(seconds, self._listen)

    def _accept(self, listener: socket.socket) -> None:
        """Take in all who are waiting, so that their messages can be scored together."""
        if len(self._open) >= limits.MAX_CONNECTIONS and not self._make_room():
            self._pause(listener, 0.01)
        is_local = listener.family == socket.AF_UNIX
        for _ in range(limits.MAX_CONNECTIONS - len(self._open)):
            try:
                client, _ = listener.accept()
            except (BlockingIOError, ConnectionError):
                return
            except OSError as error:
                log.warning("cannot accept a connection: %s", error)
                self._pause(listener, SWEEP_SECONDS)
                return
            connection = Connection(client, is_local, self._memory)
            self._open.add(connection)
            task = self._loop.create_task(self._serve(connection, self._handlers[listener]))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.remove)

    def _make_room(self) -> bool:
        """Drop the client that has been silent longest, or idle ones could shut everyone out."""
        waiting = self._waiting(limits.CROWDED_SILENCE_SECONDS)
        for connection in sorted(waiting, key=lambda each: each.waiting_since):
            if not connection.has_moved():
                self._drop(connection, "too many connections")
                return True
        return False

    async def _serve(self, connection: Connection, handler: Handler) -> None:
        try:
            await handler(connection)
        except OSError as error:
            log.warning("lost a client: %s", error)
        except Exception as error:
            log.error("%s", describe_fault(error))
        finally:
            connection.buffer.release()
            self._open.discard(connection)
            connection.socket.close()

    def _waiting(self, seconds: float = 0) -> list[Connection]:
        """Return the connections that have waited on their clients for at least this long."""
        then = time.monotonic() - seconds
        return [connection for connection in self._open if connection.waiting_since <= then]

    def _drop(self, connection: Connection, why: str) -> None:
        log.warning("hung up on a client: %s", why)
        self._open.remove(connection)
        connection.hang_up()
