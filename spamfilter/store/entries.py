"""One learned message in the ledger, and its bytes. docs/store.md describes them."""

import struct
from typing import NamedTuple

from spamfilter.results import LABELS, STANDINGS, Label, Standing

_START = struct.Struct("<16sBI")
# The tokenizer's version, the standing, whether it overrules, and the length of the teacher's name.
_EXTENSION = struct.Struct("<BB?H")
# Added to the label's byte where the extension follows. Entries of format 1 lack it, and stay so.
_EXTENDED = 2
# Format 1 kept no standing, but weighed only corrections above this.
_FORMAT_1_FULL_WEIGHT = 64


class Entry(NamedTuple):
    identity: bytes
    label: Label
    weight: int
    measures: bytes
    """How it scored just before it was learned."""
    vector: bytes
    standing: Standing
    tokenizer: int
    """The version that made the vector."""
    teacher: str
    overrules: bool = False
    """It is a correction that the counts alone do not bear out."""


def format_1_entry(
    identity: bytes, label: Label, weight: int, measures: bytes, vector: bytes
) -> Entry:
    # Only the fielded classifier has measures. The others' full weight is 1.
    is_correction = weight > (_FORMAT_1_FULL_WEIGHT if measures else 1)
    standing: Standing = "firm" if is_correction else "assumed"
    return Entry(identity, label, weight, measures, vector, standing, 1, "")


def pack_summary(entry: Entry) -> bytes:
    """Return all of an entry but its vector."""
    teacher = entry.teacher.encode(errors="surrogateescape")
    return (
        _START.pack(entry.identity, _EXTENDED + LABELS.index(entry.label), entry.weight)
        + _EXTENSION.pack(
            entry.tokenizer, STANDINGS.index(entry.standing), entry.overrules, len(teacher)
        )
        + teacher
        + entry.measures
    )


def unpack_summary(summary: bytes, vector: bytes) -> Entry:
    identity, code, weight = _START.unpack_from(summary)
    if code < _EXTENDED:
        return format_1_entry(identity, LABELS[code], weight, summary[_START.size :], vector)
    tokenizer, rank, overrules, length = _EXTENSION.unpack_from(summary, _START.size)
    rest = summary[_START.size + _EXTENSION.size :]
    teacher, measures = rest[:length].decode(errors="surrogateescape"), rest[length:]
    label, standing = LABELS[code - _EXTENDED], STANDINGS[rank]
    return Entry(identity, label, weight, measures, vector, standing, tokenizer, teacher, overrules)
