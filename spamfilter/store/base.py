"""What a store keeps, and what every store offers.

A store is three collections: one header, the counts in shards, and the ledger. It moves bytes
and keeps them consistent; what the bytes mean is the engine's business.
"""

import json
import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from spamfilter.errors import StoreError
from spamfilter.results import Label
from spamfilter.store.entries import Entry, pack_summary, unpack_summary

Item = TypeVar("Item")

FORMAT_VERSION = 2
SHARD_BITS = 14
SHARDS = 1 << SHARD_BITS
# Long enough to outwait another's training on the largest model.
WRITE_WAIT_SECONDS = 600
# After this many commits most shards have changed, so a reader may as well start afresh.
LINEAGE = 64
# How many entries or shards one request names.
PART_ITEMS = 500


class Header(NamedTuple):
    """The model's settings and totals. Each pair of values is for ham, then spam."""

    model_id: str = ""
    """Random, and the same for the model's whole life."""
    revision: int = 0
    """Rises by one with each commit."""
    classifier: str = "fielded"
    stemming: str | None = None
    messages: Sequence[int] = (0, 0)
    tokens: int = 0
    field_totals: Sequence[Sequence[int]] = ()
    spread: Sequence[Sequence[Sequence[int]]] = ()
    combiner: Sequence[float] = ()
    fields: Sequence[str] = ()
    """What each field number in a token stands for."""
    measures: Sequence[str] = ()
    """What each of an entry's measures stands for, and so each of the combiner's coefficients."""
    tokenizers: Sequence[Sequence[int]] = ()
    """For each version of the tokenizer that made some entry: the version, its ham and its spam."""
    doubted: int = 0
    overrulings: Sequence[Sequence[int]] = ()
    """For a source or a fingerprint, how many entries with it overrule to ham, and to spam."""
    lineage: Sequence[str] = ()
    """A random mark for each of the last commits, newest first."""

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Header":
        # A later release may add keys that are safe to drop, without a new format.
        header = cls(**{key: values[key] for key in cls._fields if key in values})
        if "tokenizers" in values or not any(header.messages):
            return header
        return header._replace(tokenizers=[[1, *header.messages]])

    def following(self, previous: "Header") -> "Header":
        """Return this header as that of the commit after `previous`."""
        lineage = [os.urandom(4).hex(), *previous.lineage][:LINEAGE]
        return self._replace(revision=previous.revision + 1, lineage=lineage)

    def descends_from(self, earlier: "Header") -> bool | None:
        """Say whether commits alone led from `earlier` to this; None if too many to tell."""
        steps = self.revision - earlier.revision
        if not earlier.revision or steps < 0:
            return steps >= 0
        return self.lineage[steps] == earlier.lineage[0] if steps < len(self.lineage) else None


class Snapshot(NamedTuple):
    """A header, and shards of the same revision. An emptied shard is present, with no bytes."""

    header: Header
    shards: dict[int, bytes]


class Commit(NamedTuple):
    """Entries are removed, then added as the newest, replacing any namesake."""

    removed: Sequence[bytes]
    added: Iterable[Entry]
    outcome: Snapshot
    """The new header, and the shards that have changed."""


class Store(ABC):
    """Reading never creates or changes anything. Every fault is raised as a StoreError."""

    name: str
    """Where it is, fit to show: no password."""
    is_remote = False
    remedy = "Move it aside"
    """How to get a damaged model out of the way."""

    def __init__(self, seen: Header) -> None:
        self._seen = seen
        self._parsed = (b"", Header())

    @abstractmethod
    def is_fresh(self) -> bool:
        """Say, cheaply, whether a daemon may go on from its last `read` with `since`."""

    @abstractmethod
    def read(self, shards: Sequence[int] = (), since: int | None = None) -> Snapshot:
        """Read, as of one moment, those shards and any written after revision `since`.

        With no model yet, the header is `Header()`.
        """

    @abstractmethod
    def summaries(self, identities: Sequence[bytes]) -> list[Entry | None]:
        """Return each message's entry without its vector, or None if it was never learned."""

    @abstractmethod
    def entries(self, identities: Sequence[bytes]) -> Iterator[Entry]:
        """Yield the entries of those messages that were learned, in the order given."""

    @abstractmethod
    def oldest(self, count: int) -> list[bytes]:
        """Return the identities of the first entries, in the order of learning."""

    @abstractmethod
    def newest(self, label: Label, count: int) -> list[Entry]:
        """Return a label's last entries without their vectors, in the order of learning."""

    @abstractmethod
    def standing_still(self) -> AbstractContextManager[Header]:
        """Give the header, and have every read in the block see that same revision."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[None]:
        """Keep other writers out, but no reader. The hold ends with the block or the process."""

    @abstractmethod
    def commit(self, change: Commit) -> None:
        """Apply all of a change or none of it, durably, as the last act of a `writing` block."""

    @abstractmethod
    def close(self) -> None: ...

    def loss(self, header: Header) -> str | None:
        """Say so if most of what this host saw in the store has vanished, and is still missing."""
        return None

    def damaged(self, detail: object) -> StoreError:
        return StoreError(
            f"The model in {self.name} is damaged ({detail}), and has been left as it is. "
            f"{self.remedy}, then `spamfilter import` a backup or train again."
        )

    def check_version(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise StoreError(
                f"The model in {self.name} has format {version}, and this spamfilter reads only "
                f"up to {FORMAT_VERSION}. Upgrade spamfilter; the model has been left as it is."
            )

    def verify(self, sealed: bytes) -> bytes:
        """Undo `seal`. Databases do not notice a flipped bit inside a value."""
        if not isinstance(sealed, bytes) or zlib.crc32(sealed) != _CRC_RESIDUE:
            raise self.damaged("a checksum is wrong")
        return sealed[:-4]

    def load_header(self, sealed: bytes) -> Header:
        if not sealed or sealed != self._parsed[0]:
            self._parsed = sealed, Header.from_json(json.loads(self.verify(sealed)))
        return self.notice(self._parsed[1])

    def load_entry(self, summary: bytes, vector: bytes | None = None) -> Entry:
        vector = b"" if vector is None else self.verify(vector)
        return unpack_summary(self.verify(summary), vector)

    def notice(self, header: Header) -> Header:
        """Pass on a header that was just read, with a warning if the store has lost commits."""
        if header.descends_from(self._seen) is False:
            import logging

            logging.getLogger(__name__).warning(
                "The model in %s has come back %s: training seen from this host, up to revision "
                "%d, is gone. `spamfilter import` a backup, or train again.",
                self.name,
                "older" if header.revision else "empty",
                self._seen.revision,
            )
        self._seen = header
        return header


def parts(items: Iterable[Item], size: int = PART_ITEMS) -> Iterator[list[Item]]:
    items = iter(items)
    while part := list(islice(items, size)):
        yield part


def seal(data: bytes) -> bytes:
    """Append a checksum."""
    return data + zlib.crc32(data).to_bytes(4, "little")


def dump_header(header: Header) -> bytes:
    return seal(json.dumps(header._asdict()).encode())


def dump_summary(entry: Entry) -> bytes:
    """Return all of an entry but its vector."""
    return seal(pack_summary(entry))


# Any data followed by its own CRC has this CRC.
_CRC_RESIDUE = zlib.crc32(seal(b""))
