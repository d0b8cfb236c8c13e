"""Export a model, and import one.

An export holds the header and the ledger. The counts are summed again on import, and must come to
the header's totals.
"""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from io import BufferedReader
from itertools import chain, islice

import numpy as np

from spamfilter.engine.backup_format import (
    TOTALS,
    Record,
    checking,
    entry_record,
    header_record,
    read_entry,
    read_header,
    read_lines,
    write_lines,
)
from spamfilter.engine.classifiers import CLASSIFIERS
from spamfilter.engine.combiner import PRIOR
from spamfilter.engine.measures import StoredOrder
from spamfilter.engine.shards import StoredModel
from spamfilter.errors import StoreError
from spamfilter.features.packing import PACKED_BYTES, unpack
from spamfilter.features.tokens import field_of
from spamfilter.results import LABELS
from spamfilter.store.base import Commit, Header, Snapshot, Store
from spamfilter.store.entries import Entry
from spamfilter.system.spool import Slot, Spool

_CHUNK_ENTRIES = 256


def export_model(store: Store, extras: Iterable[Record] = ()) -> Generator[bytes, None, None]:
    """Yield the lines of an export, all of one revision. Close it if it is not read to the end.

    The `extras`, such as the lists of senders, follow the model. An import returns them.
    """
    return write_lines(chain(_records(store), ({"extra": extra} for extra in extras)))


def import_model(
    store: Store,
    source: BufferedReader,
    name: str,
    *,
    replace: bool,
    check_extras: Callable[[list[Record]], object] = len,
) -> tuple[Header, list[Record]]:
    """Check the whole of an export, and only then make it the store's model, in one commit."""
    _check_vacant(store, replace)
    extras: list[Record] = []

    def model_records() -> Iterator[Record]:
        for record in read_lines(source, name):
            if "extra" in record:
                extras.append(record["extra"])
            else:
                yield record

    with Spool() as spool:
        with checking(name):
            (header, shards), kept = _rebuild(store, model_records(), name, spool)
            check_extras(extras)
        with store.writing():
            previous = _check_vacant(store, replace)
            # A new ID tells the next round that its notes of what was learned no longer hold.
            header = header.following(previous)._replace(model_id=os.urandom(8).hex())
            if not previous.revision:
                shards = {shard: data for shard, data in shards.items() if data}
            added = (entry._replace(vector=spool.fetch(slot)) for entry, slot in kept)
            removed = store.oldest(sum(previous.messages))
            store.commit(Commit(removed, added, Snapshot(header, shards)))
    return header, extras


def check_replaceable(path: str, store: Store) -> None:
    """Refuse to put a model in the place of a far larger export, which may be the only good one."""
    try:
        with open(path, "rb") as file, checking(path):
            saved = sum(next(read_lines(file, path))["messages"])
    except (StoreError, OSError):
        return
    held = sum(store.read().header.messages)
    if 2 * held < saved:
        raise StoreError(
            f"{path} holds {saved:,} messages and the model only {held:,}, so it was not replaced. "
            "If the model has lost its training, import that file. Otherwise delete it first."
        )


def _records(store: Store) -> Iterator[Record]:
    # Looking first keeps a mistyped home or user from being given a lock.
    header = store.read().header
    if loss := store.loss(header):
        raise StoreError(f"Nothing was exported. {loss}")
    if not any(header.messages):
        raise StoreError(
            f"Nothing has been learned in {store.name}, so there is nothing to export."
        )
    with store.standing_still() as header:
        yield header_record(header)
        counts = [0, 0]
        # One more than there should be, so that a surplus is noticed.
        for entry in store.entries(store.oldest(sum(header.messages) + 1)):
            counts[LABELS.index(entry.label)] += 1
            yield entry_record(entry)
    if counts != list(header.messages):
        raise store.damaged("its ledger does not match its totals")


def _rebuild(
    store: Store, records: Iterator[Record], name: str, spool: Spool
) -> tuple[Snapshot, list[tuple[Entry, Slot]]]:
    """Sum an export's entries into a model. Their vectors are left in the spool."""
    exported = read_header(next(records, {}), name)
    stored = StoredModel(store)
    stored.start_over(CLASSIFIERS[exported.classifier])
    stored.order = StoredOrder(exported.measures)
    kept: list[tuple[Entry, Slot]] = []
    while entries := list(map(read_entry, islice(records, _CHUNK_ENTRIES))):
        packed = [entry.vector for entry in entries]
        vectors = unpack(packed)
        is_ragged = any(len(vector) % PACKED_BYTES for vector in packed)
        if is_ragged or (field_of(vectors.tokens) >= len(exported.fields)).any():
            raise ValueError("a vector is malformed")
        stored.model.count_entries(vectors, entries)
        if not np.isfinite(stored.order.unpack([entry.measures for entry in entries])).all():
            raise ValueError("a measure is not a number")
        slots = spool.keep(packed)
        kept += zip((entry._replace(vector=b"") for entry in entries), slots, strict=True)
    if len(exported.combiner) != len(exported.measures) + 1:
        raise ValueError("its combiner does not fit its measures")
    stored.model.coefficients = stored.order.coefficients(exported.combiner, PRIOR)
    header, shards = stored.dump()
    doubted = sum(entry.standing == "doubted" for entry, _ in kept)
    header = header._replace(stemming=exported.stemming, doubted=doubted)
    # Fields that are newer than the export have no counts.
    summed = header._replace(
        field_totals=[row[: len(exported.fields)] for row in header.field_totals]
    )
    if len({entry.identity for entry, _ in kept}) != len(kept):
        raise ValueError("it holds a message twice")
    if any(getattr(summed, key) != getattr(exported, key) for key in TOTALS):
        raise ValueError("its entries do not add up to its totals")
    return Snapshot(header, shards), kept


def _check_vacant(store: Store, replace: bool) -> Header:
    header = store.read().header
    if any(header.messages) and not replace:
        ham, spam = header.messages
        raise StoreError(
            f"{store.name} already holds {ham:,} ham and {spam:,} spam, so nothing was imported. "
            "To discard that model, add --replace."
        )
    return header
