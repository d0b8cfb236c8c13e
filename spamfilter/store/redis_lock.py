"""One writer at a time on a Redis model.

The lease only makes writers queue, and lapses when its holder dies. Safety rests on the fence: a
value that each new holder replaces and each write advances. A write happens only if the fence is
as its writer left it, so neither a writer that stalled nor a Redis that lost writes can do harm.

redis-py's own lock is no slower, but has no fence, and cannot be taken on a Redis that is full.
That is just when someone needs to export.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import redis

from spamfilter.errors import StoreError, StoreUnavailableError
from spamfilter.store.base import WRITE_WAIT_SECONDS
from spamfilter.store.redis_server import Server
from spamfilter.system.locks import attempts

LEASE_MILLISECONDS = 4000
UNCHANGED = " The model is unchanged."

# A Redis that is full must still allow an export, and the clearing of litter.
_SCRIPT = "#!lua flags=allow-oom\n"
_TAKE = f"""{_SCRIPT}
if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return 0 end
redis.call('SET', KEYS[2], ARGV[1])
return 1"""
_IF_HELD = f"{_SCRIPT}if redis.call('GET', KEYS[1]) == ARGV[1] then "
_RENEW = _IF_HELD + "redis.call('PEXPIRE', KEYS[1], ARGV[2]) end"
_RELEASE = _IF_HELD + "redis.call('DEL', KEYS[1], KEYS[2]) end"


class Lock:
    """A context manager, for one use."""

    def __init__(self, server: Server, lease_key: str, fence_key: str) -> None:
        self._server = server
        self._fence_key = fence_key
        self._fence = os.urandom(16)
        self._arguments = (2, lease_key, fence_key, self._fence, LEASE_MILLISECONDS)
        self._released = threading.Event()

    def __enter__(self) -> "Lock":
        failure = StoreUnavailableError(
            f"Another writer is holding the model in {self._server.name}.{UNCHANGED}"
        )
        with self._server.faults(UNCHANGED):
            for _ in attempts(WRITE_WAIT_SECONDS, failure):
                if self._server.writer.eval(_TAKE, *self._arguments):
                    break
        threading.Thread(target=self._renew, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._released.set()
        with suppress(StoreError), self._server.faults():
            self._server.reader.eval(_RELEASE, *self._arguments)

    def run(self, script: str, keys: list[str]) -> int:
        """Run Lua that returns a count, behind the fence. Its keys begin at KEYS[2]."""
        guarded = f"{_IF_HELD}{script} end return -1"
        with self._server.faults(UNCHANGED):
            count: int = self._server.writer.eval(
                guarded, 1 + len(keys), self._fence_key, *keys, self._fence
            )
        if count < 0:
            raise self._lost()
        return count

    @contextmanager
    def transaction(self, doubt: str = UNCHANGED) -> Iterator[Any]:
        """Queue commands, then run all or none. `doubt` is said if the answer never arrives."""
        with self._server.faults(UNCHANGED), self._server.writer.pipeline() as commands:
            commands.watch(self._fence_key)
            if commands.get(self._fence_key) != self._fence:
                raise self._lost()
            commands.multi()
            yield commands
            fence = os.urandom(16)
            commands.set(self._fence_key, fence)
            with self._server.faults(doubt):
                commands.execute()
            self._fence = fence

    def _lost(self) -> StoreUnavailableError:
        return StoreUnavailableError(
            f"Lost the lock on the model in {self._server.name}, because this process stalled or "
            f"Redis restarted.{UNCHANGED} Try again."
        )

    def _renew(self) -> None:
        while not self._released.wait(LEASE_MILLISECONDS / 4000):
            with suppress(redis.RedisError, OSError):
                self._server.reader.eval(_RENEW, *self._arguments)
