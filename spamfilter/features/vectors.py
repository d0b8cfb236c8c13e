"""Sparse vectors: for each message of a batch, its tokens and how often each occurs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spamfilter.arrays import Integers, Repeats, Tokens, first_of_each
from spamfilter.features.tokens import HASH_BITS, ROW_BITS, TOKEN_BITS, tokenize
from spamfilter.features.words import split_words
from spamfilter.message.fields import Fields

MAX_ROWS = 1 << ROW_BITS
MAX_REPEATS = 255
# A packed token is its five bytes, least significant first, and then its repeats.
_PACKED_BYTES = 6


class Vectors(NamedTuple):
    """A batch as a sparse matrix, with a row for each message and an entry for each of its tokens.

    The entries are in order of token. Messages share most of their tokens, and this way each is
    looked up and weighed once for the whole batch.
    """

    size: int
    tokens: Tokens
    """Each token of the batch once, in rising order."""
    places: Integers
    """For each entry, where its token is in `tokens`."""
    rows: Integers
    repeats: Repeats


def field_of(tokens: Tokens) -> Integers:
    return (tokens >> HASH_BITS).view(np.int64)


def vectorize(batch: Sequence[Fields], stemming: str | None = None) -> Vectors:
    """Make the vectors of a batch, merging all its repeats with one sort."""
    keys = tokenize(split_words(batch, stemming)).keys
    keys.sort()
    bounds = first_of_each(keys, and_end=True).nonzero()[0]
    repeats = np.minimum(bounds[1:] - bounds[:-1], MAX_REPEATS).astype(np.uint8)
    return _from_keys(len(batch), keys.take(bounds[:-1]), repeats)


def pack(vectors: Vectors) -> list[bytes]:
    """Return each message's vector as the ledger keeps it."""
    keys = vectors.rows.view(np.uint64) << TOKEN_BITS + 8
    keys |= (vectors.tokens << 8).take(vectors.places)
    keys |= vectors.repeats
    keys.sort()
    bounds = keys.searchsorted(np.arange(vectors.size, dtype=np.uint64) << TOKEN_BITS + 8)
    wide = (keys >> 8).astype("<u8", copy=False)
    wide.view(np.uint8)[_PACKED_BYTES - 1 :: 8] = keys
    data = np.ndarray(wide.shape, f"V{_PACKED_BYTES}", wide, strides=(8,)).tobytes()
    return [data[start:end] for start, end in pairwise([*(bounds * _PACKED_BYTES).tolist(), None])]


def unpack(packed: Sequence[bytes]) -> Vectors:
    data = b"".join([*packed, bytes(8)])
    sizes = np.array([len(each) // _PACKED_BYTES for each in packed], np.intp)
    wide = np.ndarray((sizes.sum(),), "<u8", data, strides=(_PACKED_BYTES,)).astype(np.uint64)
    # The token, the row and the repeats just fill a key, so one sort moves them together.
    keys: Tokens = np.left_shift(wide, ROW_BITS + 8)
    keys |= (np.arange(len(packed), dtype=np.uint64) << 8).repeat(sizes)
    wide >>= TOKEN_BITS
    wide &= MAX_REPEATS
    keys |= wide
    keys.sort()
    repeats = keys.astype(np.uint8)
    keys >>= 8
    return _from_keys(len(packed), keys, repeats)


def _from_keys(size: int, keys: Tokens, repeats: Repeats) -> Vectors:
    """Take apart ordered keys, each a token above a row."""
    if size > MAX_ROWS:
        raise ValueError(f"A batch holds at most {MAX_ROWS:,} messages.")
    rows = keys.view(np.int64) & (MAX_ROWS - 1)
    keys >>= ROW_BITS
    is_first = first_of_each(keys)
    places = is_first.astype(np.intp)
    places[:1] = 0
    return Vectors(size, keys.compress(is_first), places.cumsum(out=places), rows, repeats)
