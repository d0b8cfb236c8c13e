"""Export a model as JSON Lines, and import one. docs/store.md describes the file.

An export holds the header and the ledger. The counts are summed again on import, and must come to
the header's totals.
"""

import gzip
import hashlib
import json
import math
import os
import zlib
from base64 import b64decode, b64encode
from codecs import BOM_UTF8
from collections.abc import Callable, Generator, Iterable, Iterator
from io import BufferedReader
from itertools import chain, islice
from typing import Any

import numpy as np

from spamfilter.engine.classifiers import CLASSIFIERS
from spamfilter.engine.combiner import PRIOR
from spamfilter.engine.measures import StoredOrder
from spamfilter.engine.shards import StoredModel, check_meaning
from spamfilter.errors import StoreError
from spamfilter.features.folding import stemmer
from spamfilter.features.packing import PACKED_BYTES, unpack
from spamfilter.features.tokens import field_of
from spamfilter.message.identity import IDENTITY_BYTES
from spamfilter.results import LABELS, STANDINGS
from spamfilter.store.base import FORMAT_VERSION, Commit, Header, Snapshot, Store
from spamfilter.store.entries import Entry, format_1_entry
from spamfilter.system.spool import Slot, Spool

# The longest vector takes under a tenth of this.
MAX_LINE_BYTES = 16 << 20
MAX_WEIGHT = 1 << 14
_KIND = "spamfilter-export"
_TOTALS = ("messages", "tokens", "field_totals", "spread", "tokenizers", "doubted")
_KEPT = ("classifier", "stemming", "fields", "measures", "combiner", *_TOTALS)
_CHUNK = 256
_MALFORMED = (ValueError, TypeError, EOFError, zlib.error, gzip.BadGzipFile)

Record = dict[str, Any]


def export_model(store: Store, extras: Iterable[Record] = ()) -> Generator[bytes, None, None]:
    """Yield the lines of an export, all of one revision. Close it if it is not read to the end.

    The `extras` go after the model, for an import to hand back.
    """
    digest = hashlib.sha256()
    for record in chain(_records(store), ({"extra": extra} for extra in extras)):
        line = json.dumps(record).encode() + b"\n"
        digest.update(line)
        yield line
    yield json.dumps({"sha256": digest.hexdigest()}).encode() + b"\n"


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

    def of_the_model() -> Iterator[Record]:
        for record in _read_records(source, name):
            if "extra" in record:
                extras.append(record["extra"])
            else:
                yield record

    with Spool() as spool:
        try:
            (header, shards), kept = _rebuild(store, of_the_model(), name, spool)
            check_extras(extras)
        except _MALFORMED as error:
            raise _bad_export(name, error) from error
        except (KeyError, RecursionError) as error:
            raise _bad_export(name, "a line lacks something that it must have") from error
        with store.writing():
            previous = _check_vacant(store, replace)
            # A new name tells `sync` that its notes of what was learned no longer hold.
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
        with open(path, "rb") as file:
            saved = sum(next(_read_records(file, path))["messages"])
    except (StoreError, OSError, *_MALFORMED, KeyError):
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
        yield {_KIND: FORMAT_VERSION} | {key: getattr(header, key) for key in _KEPT}
        counts = [0, 0]
        for entry in store.entries(store.oldest(sum(header.messages) + 1)):
            counts[LABELS.index(entry.label)] += 1
            yield {
                "identity": entry.identity.hex(),
                "label": entry.label,
                "standing": entry.standing,
                "teacher": entry.teacher,
                "overrules": entry.overrules,
                "tokenizer": entry.tokenizer,
                "weight": entry.weight,
                "measures": b64encode(entry.measures).decode(),
                "vector": b64encode(entry.vector).decode(),
            }
    if counts != list(header.messages):
        raise store.damaged("its ledger does not match its totals")


def _read_records(source: BufferedReader, name: str) -> Iterator[Record]:
    """Yield each line but the last, whose checksum must be right for the reading to end well."""
    file = gzip.GzipFile(fileobj=source) if source.peek(1)[:1] == b"\x1f" else source
    read = iter(lambda: file.readline(MAX_LINE_BYTES), b"")
    lines = filter(None, (line.removeprefix(BOM_UTF8).strip() for line in read))
    first = next(lines, b"")
    if _KIND.encode() not in first:
        raise StoreError(f"{name} was not made by `spamfilter export`. Nothing was imported.")
    digest = hashlib.sha256()
    for line in chain([first], lines):
        try:
            record = json.loads(line)
        except ValueError:
            raise ValueError("a line is cut short or garbled") from None
        if "sha256" in record:
            if record["sha256"] != digest.hexdigest():
                raise ValueError("its checksum is wrong")
            if next(lines, None):
                raise ValueError("it goes on after its checksum")
            return
        digest.update(line + b"\n")
        yield record
    raise ValueError("it is cut short")


def _rebuild(
    store: Store, records: Iterator[Record], name: str, spool: Spool
) -> tuple[Snapshot, list[tuple[Entry, Slot]]]:
    """Sum an export's entries into a model. Their vectors are left in the spool."""
    exported = _read_header(next(records, {}), name)
    stored = StoredModel(store)
    stored.start_over(CLASSIFIERS[exported.classifier])
    stored.order = StoredOrder(exported.measures)
    kept: list[tuple[Entry, Slot]] = []
    while entries := list(map(_read_entry, islice(records, _CHUNK))):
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
    if any(getattr(summed, key) != getattr(exported, key) for key in _TOTALS):
        raise ValueError("its entries do not add up to its totals")
    return Snapshot(header, shards), kept


def _read_header(record: Record, name: str) -> Header:
    if record[_KIND] > FORMAT_VERSION:
        raise StoreError(
            f"{name} has format {record[_KIND]}, and this spamfilter reads only up to "
            f"{FORMAT_VERSION}. Upgrade spamfilter. Nothing was imported."
        )
    header = Header.from_json({key: record[key] for key in _KEPT if key in record})
    check_meaning(header, name)
    if not all(map(math.isfinite, header.combiner)):
        raise ValueError("a coefficient is not a number")
    if header.stemming is not None:
        stemmer(str(header.stemming))
    return header


def _read_entry(record: Record) -> Entry:
    identity, label, weight = bytes.fromhex(record["identity"]), record["label"], record["weight"]
    if len(identity) != IDENTITY_BYTES or label not in LABELS:
        raise ValueError("an identity or a label is malformed")
    if not isinstance(weight, int) or not 0 <= weight <= MAX_WEIGHT:
        raise ValueError("a weight is out of range")
    measures, vector = (b64decode(record[key], validate=True) for key in ("measures", "vector"))
    if len(measures) % 4:
        raise ValueError("a measure is cut short")
    if "standing" not in record:
        return format_1_entry(identity, label, weight, measures, vector)
    standing, tokenizer, teacher = record["standing"], record["tokenizer"], record["teacher"]
    if standing not in STANDINGS or not isinstance(tokenizer, int) or not isinstance(teacher, str):
        raise ValueError("a standing, a tokenizer or a teacher is malformed")
    return Entry(
        identity,
        label,
        weight,
        measures,
        vector,
        standing,
        tokenizer,
        teacher,
        bool(record["overrules"]),
    )


def _check_vacant(store: Store, replace: bool) -> Header:
    header = store.read().header
    if any(header.messages) and not replace:
        ham, spam = header.messages
        raise StoreError(
            f"{store.name} already holds {ham:,} ham and {spam:,} spam, so nothing was imported. "
            "To discard that model, add --replace."
        )
    return header


def _bad_export(name: str, cause: object) -> StoreError:
    return StoreError(f"The export in {name} is damaged ({cause}). Nothing was imported.")
