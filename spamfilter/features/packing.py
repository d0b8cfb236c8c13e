"""A message's vector as the ledger keeps it: six bytes for each token, in rising order.

Each way, an entry passes through one 64-bit number, so that one sort orders a whole batch:

    most significant                                              least
    to pack     | row (16) | repeats (8) | token (40)                   |   ordered by row
    stored                 |<------ these six bytes, little-endian ---->|
    to unpack   | token (40)                   | row (16) | repeats (8) |   ordered by token
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from spamfilter.features.tokens import ROW_BITS, TOKEN_BITS, tokenize
from spamfilter.features.vectors import MAX_REPEATS, Vectors, from_keys, merge_repeats
from spamfilter.features.words import split_words
from spamfilter.message.fields import Fields
from spamfilter.system.arrays import Tokens

PACKED_BYTES = 6
_ROW_AT_TOP = 64 - ROW_BITS


def pack(batch: Sequence[Fields], stemming: str | None = None) -> list[bytes]:
    """Return each message's packed vector."""
    keys = tokenize(split_words(batch, stemming)).keys
    # Turn the row from the bottom of each key to the top.
    rows = keys << _ROW_AT_TOP
    keys >>= ROW_BITS
    keys |= rows
    keys, repeats = merge_repeats(keys)
    starts = keys.searchsorted(np.arange(len(batch), dtype=np.uint64) << _ROW_AT_TOP)
    wide = keys.astype("<u8", copy=False)
    wide.view(np.uint8)[PACKED_BYTES - 1 :: 8] = repeats
    # A view of the first six bytes of every eight.
    data = np.ndarray(wide.shape, f"V{PACKED_BYTES}", wide, strides=(8,)).tobytes()
    return [data[start:end] for start, end in pairwise([*(starts * PACKED_BYTES).tolist(), None])]


def unpack(packed: Sequence[bytes]) -> Vectors:
    data = b"".join([*packed, bytes(8)])
    sizes = np.array([len(each) // PACKED_BYTES for each in packed], np.intp)
    # Eight bytes are read at every sixth. The two that belong to the next entry are dropped below.
    wide = np.ndarray((sizes.sum(),), "<u8", data, strides=(PACKED_BYTES,)).astype(np.uint64)
    keys: Tokens = np.left_shift(wide, ROW_BITS + 8)
    keys |= (np.arange(len(packed), dtype=np.uint64) << 8).repeat(sizes)
    wide >>= TOKEN_BITS
    wide &= MAX_REPEATS
    keys |= wide
    keys.sort()
    repeats = keys.astype(np.uint8)
    keys >>= 8
    return from_keys(len(packed), keys, repeats)
