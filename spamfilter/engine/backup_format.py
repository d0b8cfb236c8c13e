"""The file of an export: a JSON record to a line, then a checksum. docs/store.md describes it."""

import gzip
import hashlib
import json
import math
import struct
import zlib
from base64 import b64decode, b64encode
from codecs import BOM_UTF8
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from itertools import chain
from typing import Any

from spamfilter.engine.shards import check_meaning
from spamfilter.errors import StoreError
from spamfilter.features.folding import stemmer
from spamfilter.message.identity import IDENTITY_BYTES
from spamfilter.results import LABELS
from spamfilter.store.base import FORMAT_VERSION, Header
from spamfilter.store.entries import Entry, format_1_entry, pack_summary

# The longest vector takes under a tenth of this.
MAX_LINE_BYTES = 16 << 20
MAX_WEIGHT = 1 << 14
TOTALS = ("messages", "tokens", "field_totals", "spread", "tokenizers", "doubted")
_HEADER_KEYS = ("classifier", "stemming", "fields", "measures", "combiner", *TOTALS)
_FORMAT_KEY = "spamfilter-export"

Record = dict[str, Any]


def write_lines(records: Iterable[Record]) -> Generator[bytes, None, None]:
    digest = hashlib.sha256()
    for record in records:
        line = json.dumps(record).encode() + b"\n"
        digest.update(line)
        yield line
    yield json.dumps({"sha256": digest.hexdigest()}).encode() + b"\n"


def read_lines(source: BufferedReader, name: str) -> Iterator[Record]:
    """Yield the records. The checksum is compared last, so trust none until the end."""
    file = gzip.GzipFile(fileobj=source) if source.peek(1)[:1] == b"\x1f" else source
    read = iter(lambda: file.readline(MAX_LINE_BYTES), b"")
    lines = filter(None, (line.removeprefix(BOM_UTF8).strip() for line in read))
    first = next(lines, b"")
    if _FORMAT_KEY.encode() not in first:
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


def header_record(header: Header) -> Record:
    return {_FORMAT_KEY: FORMAT_VERSION} | {key: getattr(header, key) for key in _HEADER_KEYS}


def read_header(record: Record, name: str) -> Header:
    if record[_FORMAT_KEY] > FORMAT_VERSION:
        raise StoreError(
            f"{name} has format {record[_FORMAT_KEY]}, and this spamfilter reads only up to "
            f"{FORMAT_VERSION}. Upgrade spamfilter. Nothing was imported."
        )
    header = Header.from_json({key: record[key] for key in _HEADER_KEYS if key in record})
    check_meaning(header, name)
    if not all(map(math.isfinite, header.combiner)):
        raise ValueError("a coefficient is not a number")
    if header.stemming is not None:
        stemmer(str(header.stemming))
    return header


def entry_record(entry: Entry) -> Record:
    return {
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


def read_entry(record: Record) -> Entry:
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
    overrules = bool(record["overrules"])
    entry = Entry(
        identity, label, weight, measures, vector, standing, tokenizer, teacher, overrules
    )
    try:
        pack_summary(entry)
    except (AttributeError, ValueError, struct.error):
        raise ValueError("a standing, a tokenizer or a teacher is malformed") from None
    return entry


@contextmanager
def checking(name: str) -> Iterator[None]:
    """Raise whatever a malformed export causes as one error, in our own words."""
    try:
        yield
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise _damaged(name, error) from error
    except (TypeError, OverflowError, RecursionError) as error:
        raise _damaged(name, "a value is of the wrong kind") from error
    except KeyError as error:
        raise _damaged(name, "a line lacks something that it must have") from error


def _damaged(name: str, cause: object) -> StoreError:
    return StoreError(f"The export in {name} is damaged ({cause}). Nothing was imported.")
