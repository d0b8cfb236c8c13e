"""What a store keeps, and what every store offers.

A store is three collections: one header, the counts in shards, and the ledger. It moves bytes
and keeps them consistent; what the bytes mean is the engine's business.
"""

import json
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from spamfilter.errors import StoreError

FORMAT_VERSION = 1
SHARD_BITS = 14
SHARDS = 1 << SHARD_BITS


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


class Entry(NamedTuple):
    """One learned message in the ledger."""

    identity: bytes
    label: int
    """0 for ham, 1 for spam."""
    weight: int
    measures: bytes
    """How it scored just before it was learned."""
    vector: bytes


class Snapshot(NamedTuple):
    """A header, and shards of the same revision. An emptied shard is present, with no bytes."""

    header: Header
    shards: dict[int, bytes]


class Change(NamedTuple):
    """One commit: entries are removed, then added as the newest, replacing any namesake."""

    header: Header
    shards: dict[int, bytes]
    removed: Sequence[bytes]
    added: Iterable[Entry]


class Store(ABC):
    """Reading never creates or changes anything. Every fault is raised as a StoreError."""

    name: str
    """Where it is, fit to show: no password."""

    @abstractmethod
    def read(self, shards: Sequence[int] = (), since: int | None = None) -> Snapshot:
        """Read, as of one moment, those shards and any written after revision `since`.

        With no model yet, the header is `Header()`.
        """

    @abstractmethod
    def labels(self, identities: Sequence[bytes]) -> list[int | None]:
        """Return each message's label, or None if it was never learned."""

    @abstractmethod
    def entries(self, identities: Sequence[bytes]) -> Iterator[Entry]:
        """Yield the entries of those messages that were learned."""

    @abstractmethod
    def oldest(self, count: int) -> list[bytes]:
        """Return the identities of the first entries, in the order of learning."""

    @abstractmethod
    def recent_measures(self, label: int, count: int) -> list[tuple[bytes, bytes]]:
        """Return the identity and measures of a label's last entries, in the order of learning."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[None]:
        """Keep other writers out, but no reader. The hold ends with the block or the process."""

    @abstractmethod
    def commit(self, change: Change) -> None:
        """Apply all of a change or none of it, durably, as the last act of a `writing` block."""

    @abstractmethod
    def close(self) -> None: ...

    def damaged(self, detail: object) -> StoreError:
        return StoreError(
            f"The model in {self.name} is damaged ({detail}), and has been left as it is. "
            "Move it aside, then `spamfilter import` a backup or train again."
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
        return Header(**json.loads(self.verify(sealed)))


def seal(data: bytes) -> bytes:
    """Append a checksum."""
    return data + zlib.crc32(data).to_bytes(4, "little")


def dump_header(header: Header) -> bytes:
    return seal(json.dumps(header._asdict()).encode())


# Any data followed by its own CRC has this CRC.
_CRC_RESIDUE = zlib.crc32(seal(b""))
