"""The shared store: a model in Redis, for several hosts. docs/store.md lists the keys.

Redis runs one transaction at a time, and readers wait meanwhile. So the bulk of a commit, its
entries, is sent first in small parts, to positions that nothing points to yet. Such entries,
and those that a commit displaces, are the litter, which each commit sweeps away.
"""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, NamedTuple

from spamfilter.errors import StoreError
from spamfilter.results import LABELS, Label
from spamfilter.store import receipts
from spamfilter.store.base import (
    FORMAT_VERSION,
    PART_ITEMS,
    Commit,
    Header,
    Snapshot,
    Store,
    dump_header,
    dump_summary,
    parts,
    seal,
)
from spamfilter.store.entries import Entry
from spamfilter.store.redis_lock import UNCHANGED, Lock
from spamfilter.store.redis_server import find_server

# How long a daemon may go on scoring without asking for news.
FRESH_SECONDS = 0.2
_PART_SHARDS = 2048
_IN_DOUBT = " The change was made whole or not at all, and it is safe to repeat."

# These are scripts because a Redis that is full refuses every transaction, even one that reads.
_READ = """#!lua flags=no-writes
local rows = {}
for i = 2, #ARGV do rows[i - 1] = redis.call('HGET', KEYS[1], ARGV[i]) end
return {
    rows, redis.call('HLEN', KEYS[1]), redis.call('ZCARD', KEYS[2]), redis.call('ZCARD', KEYS[3]),
    redis.call('ZCARD', KEYS[4]), redis.call('ZRANGEBYSCORE', KEYS[2], ARGV[1], '+inf')}"""
_FIND = """#!lua flags=no-writes
return {
    redis.call('ZMSCORE', KEYS[1], unpack(ARGV)), redis.call('ZMSCORE', KEYS[2], unpack(ARGV))}"""
_SWEEP = f"""
local positions = redis.call('LPOP', KEYS[2], {PART_ITEMS})
if not positions then return 0 end
redis.call('HDEL', KEYS[3], unpack(positions))
redis.call('HDEL', KEYS[4], unpack(positions))
return #positions"""


class _Place(NamedTuple):
    """Where a message's entry lies."""

    identity: bytes
    label: Label
    position: int


class RedisStore(Store):
    is_remote = True
    remedy = "Point the store at an empty database"

    def __init__(self, home: str, url: str, namespace: str | None) -> None:
        self._server = find_server(url)
        self.name = self._server.name + (f" (user {namespace})" if namespace else "")
        self._prefix = f"spamfilter:{namespace or 'site'}:"
        self._indexes = [self._prefix + label for label in LABELS]
        digest = hashlib.sha256(os.fsencode(self.name)).hexdigest()[:32]
        self._receipt = os.path.join(home, "receipts", digest)
        self._lock: Lock | None = None
        self._fresh = (0.0, 0)
        super().__init__(receipts.read(self._receipt).header())

    def read(self, shards: Sequence[int] = (), since: int | None = None) -> Snapshot:
        began, commits = time.monotonic(), self._server.commits
        try:
            return self._read_in_parts(shards, since)
        finally:
            if since is not None:
                # A slow Redis is asked less often, so that most of the time goes to scoring.
                now = time.monotonic()
                self._fresh = now + min(max(FRESH_SECONDS, 3 * (now - began)), 3), commits

    def is_fresh(self) -> bool:
        until, commits = self._fresh
        return commits == self._server.commits and time.monotonic() < until

    def summaries(self, identities: Sequence[bytes]) -> list[Entry | None]:
        while True:
            header = self.read().header
            try:
                found = self._summaries_at(place.position for place in self._find(identities))
            except StoreError:
                if self.read().header == header:
                    raise
                continue  # A commit swept an entry away between finding it and fetching it.
            break
        return list(map({entry.identity: entry for entry in found}.get, identities))

    def entries(self, identities: Sequence[bytes]) -> Iterator[Entry]:
        for positions in parts(place.position for place in self._find(identities)):
            summaries = self._fetch("summaries", positions)
            yield from map(self.load_entry, summaries, self._fetch("vectors", positions))

    def oldest(self, count: int) -> list[bytes]:
        rows = [row for index in self._indexes for row in self._range(index, count, newest=False)]
        return [identity for identity, _ in sorted(rows, key=lambda row: row[1])[:count]]

    def newest(self, label: Label, count: int) -> list[Entry]:
        rows = self._range(self._prefix + label, count, newest=True)
        return self._summaries_at(position for _, position in reversed(rows))

    @contextmanager
    def standing_still(self) -> Iterator[Header]:
        # Redis has no long read transactions.
        with self.writing():
            yield self.read().header
            self._check_lock()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with Lock(self._server, self._prefix + "lease", self._prefix + "fence") as self._lock:
            try:
                yield
            finally:
                self._lock = None

    def commit(self, change: Commit) -> None:
        assert self._lock is not None
        before = self.read().header
        self._sweep(self._lock)
        try:
            added = self._stage(self._lock, change.added)
            self._switch(self._lock, change.removed, added, change.outcome)
        finally:
            self._server.commits += 1
            # Whatever is left now, the next commit sweeps.
            with suppress(StoreError):
                self._sweep(self._lock)
        self._seen = change.outcome.header
        receipts.write(self._receipt, receipts.read(self._receipt).after(before, self._seen))

    def loss(self, header: Header) -> str | None:
        if not (held := receipts.read(self._receipt).missing(header)):
            return None
        return (
            f"The model in {self.name} has lost its training: it held {held:,} messages, and now "
            f"holds {sum(header.messages):,}. Run `spamfilter import --replace` on a backup or, to "
            f"go on without one, delete {self._receipt}."
        )

    def close(self) -> None:
        """Connections belong to the process, and its other models go on using them."""

    def _read_in_parts(self, shards: Sequence[int], since: int | None) -> Snapshot:
        """Read a few shards at a time, and again any that a commit changes meanwhile."""
        pending, found, earlier = set(shards), {}, None
        while True:
            part = list(islice(pending, _PART_SHARDS))
            snapshot, written = self._read_once(part, earlier.revision if earlier else since)
            if earlier and not snapshot.header.descends_from(earlier):
                return self._read_in_parts(shards, since)
            found.update(snapshot.shards)
            # A reader with no `since` holds no other shards, and wants no others.
            pending |= written.intersection(shards) if since is None else written
            pending.difference_update(part)
            if not pending:
                return Snapshot(snapshot.header, found)
            earlier = snapshot.header

    def _read_once(self, shards: list[int], since: int | None) -> tuple[Snapshot, set[int]]:
        """Return a snapshot of those shards, and which shards were written after `since`."""
        keys = [self._prefix + "model", self._prefix + "written", *self._indexes]
        after = "+inf" if since is None else f"({since}"
        with self._asking() as client:
            answer = client.eval(_READ, len(keys), *keys, after, "format", "header", *shards)
        (version, sealed, *rows), held, listed, *messages, written = answer
        if not (held or listed or any(messages)):
            return Snapshot(self.notice(Header()), {}), set()
        if not (version or b"").isdigit():
            raise self.damaged("it has no format number")
        self.check_version(int(version))
        header = self.load_header(sealed)
        # Beside its shards, the hash holds the format and the header.
        if held != listed + 2 or messages != list(header.messages):
            raise self.damaged("some of it has been deleted or evicted")
        found = {shard: self.verify(row) for shard, row in zip(shards, rows, strict=True) if row}
        return Snapshot(header, found), set(map(int, written))

    def _find(self, identities: Iterable[bytes]) -> Iterator[_Place]:
        """Yield the places of those messages that were learned, in the order given."""
        for part in parts(identities):
            with self._asking() as client:
                answers = client.eval(_FIND, len(self._indexes), *self._indexes, *part)
            for identity, ham, spam in zip(part, *answers, strict=True):
                if ham or spam:
                    yield _Place(identity, "ham" if ham else "spam", int(ham or spam))

    def _range(self, index: str, count: int, *, newest: bool) -> list[tuple[bytes, int]]:
        """Return the identities and positions at one end of a label's index, from that end."""
        rows: list[tuple[bytes, float]] = []
        with self._asking() as client:
            while len(rows) < count:
                last = min(len(rows) + 10 * PART_ITEMS, count) - 1
                rows += client.zrange(index, len(rows), last, desc=newest, withscores=True)
                if len(rows) <= last:
                    break
        return [(identity, int(position)) for identity, position in rows]

    def _summaries_at(self, positions: Iterable[int]) -> list[Entry]:
        rows = (row for part in parts(positions) for row in self._fetch("summaries", part))
        return list(map(self.load_entry, rows))

    def _fetch(self, key: str, positions: list[int]) -> list[bytes]:
        with self._asking() as client:
            rows: list[bytes] = client.hmget(self._prefix + key, positions)
        if not all(rows):
            self._check_lock()
            raise self.damaged("an entry is missing")
        return rows

    def _check_lock(self) -> None:
        if self._lock:
            self._lock.run("return 0", [])

    def _stage(self, lock: Lock, entries: Iterable[Entry]) -> list[_Place]:
        """Store entries as litter, until `_switch` points to them."""
        ends = [row for index in self._indexes for row in self._range(index, 1, newest=True)]
        first = max((position for _, position in ends), default=0) + 1
        staged = []
        for part in parts(enumerate(entries, first)):
            with lock.transaction() as commands:
                commands.rpush(self._prefix + "litter", *(position for position, _ in part))
                summaries = {position: dump_summary(entry) for position, entry in part}
                commands.hset(self._prefix + "summaries", mapping=summaries)
                vectors = {position: seal(entry.vector) for position, entry in part}
                commands.hset(self._prefix + "vectors", mapping=vectors)
            staged += [_Place(entry.identity, entry.label, position) for position, entry in part]
        return staged

    def _switch(
        self, lock: Lock, removed: Sequence[bytes], added: list[_Place], outcome: Snapshot
    ) -> None:
        """Make the change in one transaction. The entries that it displaces become the litter."""
        displaced = list(self._find({*removed, *(place.identity for place in added)}))
        with lock.transaction(_IN_DOUBT) as commands:
            commands.unlink(self._prefix + "litter")
            for label, index in zip(LABELS, self._indexes, strict=True):
                for part in parts(place for place in displaced if place.label == label):
                    commands.zrem(index, *(place.identity for place in part))
                    commands.rpush(self._prefix + "litter", *(place.position for place in part))
                for part in parts(place for place in added if place.label == label):
                    commands.zadd(index, {place.identity: place.position for place in part})
            for shards in parts(outcome.shards):
                sealed = {shard: seal(outcome.shards[shard]) for shard in shards}
                commands.hset(self._prefix + "model", mapping=sealed)
                revisions = dict.fromkeys(shards, outcome.header.revision)
                commands.zadd(self._prefix + "written", revisions)
            head = {"format": FORMAT_VERSION, "header": dump_header(outcome.header)}
            commands.hset(self._prefix + "model", mapping=head)

    def _sweep(self, lock: Lock) -> None:
        """Delete the entries that nothing points to."""
        keys = [self._prefix + key for key in ("litter", "summaries", "vectors")]
        while lock.run(_SWEEP, keys):
            pass

    @contextmanager
    def _asking(self) -> Iterator[Any]:
        with self._server.faults(UNCHANGED if self._lock else ""):
            yield self._server.writer if self._lock else self._server.reader
