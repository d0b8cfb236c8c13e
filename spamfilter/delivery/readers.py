"""Processes that parse mail for the daemon.

Parsing is most of the work, and the only part whose cost a sender chooses. In processes of its
own it uses the other cores, and the kernel shares the time fairly between costly messages and
everything else. A reader holds no model and no state, so one that dies is simply replaced.
"""

import asyncio
import gc
import heapq
import itertools
import logging
import os
import pickle
import signal
import socket
import time

from spamfilter.engine.reading import read_all, read_or_give_up
from spamfilter.message.fields import MAX_READ_BYTES, Fields

READERS = 8
# When all are busy, a job queues as if it had come later, by a second for each of these. So
# small jobs go first, and no large one waits for ever.
QUEUE_BYTES_PER_SECOND = 1 << 20
_LENGTH_BYTES = 8
# This makes the parser load what it needs only for some mail, such as 30 MB to guess a charset.
_WARM_UP = (
    b"From: a@example.org\nContent-Type: text/html\n\n"
    b"<a style=color:red href=http://example.org>Caf\xe9 cr\xe8me br\xfbl\xe9e</a>\n"
)

log = logging.getLogger(__name__)


class _Reader:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        # Or the collector would write to every page that the two processes share.
        gc.freeze()
        with theirs:
            self._process = os.fork()
            if not self._process:
                try:
                    _serve(theirs)
                finally:
                    os._exit(0)
        self._socket.setblocking(False)

    async def read(self, messages: list[bytes]) -> list[Fields]:
        await asyncio.get_running_loop().sock_sendall(self._socket, pickle.dumps(messages))
        length = int.from_bytes(await self._receive(_LENGTH_BYTES))
        batch: list[Fields] = pickle.loads(await self._receive(length))
        return batch

    async def _receive(self, length: int) -> bytearray:
        data = bytearray()
        while len(data) < length:
            piece = await asyncio.get_running_loop().sock_recv(self._socket, length - len(data))
            if not piece:
                raise ConnectionError("it was killed, perhaps for lack of memory")
            data += piece
        return data

    def close(self) -> None:
        self._socket.close()
        os.waitpid(self._process, 0)


def _serve(daemon: socket.socket) -> None:
    """Answer until the daemon hangs up or dies."""
    # These may go to the whole process group, and the daemon needs us to finish its work.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    # A copy of a client's socket, or of another reader's, would keep it open.
    os.closerange(3, daemon.fileno())
    os.closerange(daemon.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
    with daemon.makefile("rb") as jobs:
        while True:
            answer = pickle.dumps(read_all(pickle.load(jobs)))
            daemon.sendall(len(answer).to_bytes(_LENGTH_BYTES) + answer)


class Readers:
    """Make this before loading a model, so that the processes hold no copy of it."""

    def __init__(self) -> None:
        # What is loaded now, they all share.
        read_or_give_up(_WARM_UP)
        # None is the place of one that has died.
        self._idle: list[_Reader | None] = [_Reader() for _ in range(READERS)]
        self._queue: list[tuple[float, int, asyncio.Future[_Reader | None]]] = []
        self._arrivals = itertools.count()

    @property
    def idle(self) -> int:
        return len(self._idle)

    async def read(self, messages: list[bytes]) -> list[Fields]:
        # No more is parsed, and a reader would keep the memory that the rest took.
        messages = [raw[:MAX_READ_BYTES] for raw in messages]
        reader = self._idle.pop() if self._idle else await self._wait(sum(map(len, messages)))
        try:
            if reader:
                try:
                    return await reader.read(messages)
                except OSError as error:
                    log.warning("replacing a reader process: %s", error)
                    reader.close()
                    reader = None
            reader = _Reader()
            return await reader.read(messages)
        finally:
            if self._queue:
                heapq.heappop(self._queue)[-1].set_result(reader)
            else:
                self._idle.append(reader)

    def close(self) -> None:
        for reader in filter(None, self._idle):
            reader.close()

    async def _wait(self, size: int) -> _Reader | None:
        turn: asyncio.Future[_Reader | None] = asyncio.Future()
        place = time.monotonic() + size / QUEUE_BYTES_PER_SECOND
        heapq.heappush(self._queue, (place, next(self._arrivals), turn))
        return await turn
