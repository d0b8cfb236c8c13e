"""Sparse vectors: for each message of a batch, its tokens and how often each occurs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spamfilter.arrays import Integers, Repeats, Tokens, first_of_each
from spamfilter.features.tokens import FIELD_NAMES, HASH_BITS, TOKEN_BITS, tokenize
from spamfilter.features.words import split_words
from spamfilter.message.fields import Fields

MAX_REPEATS = 255
# A packed token is its five bytes, least significant first, and then its repeats.
_PACKED_BYTES = 6
_TOKEN_MASK = np.uint64((1 << TOKEN_BITS) - 1)


class Vectors(NamedTuple):
    """A batch in compressed sparse row form. Without `repeats`, the vectors are binary."""

    tokens: Tokens
    repeats: Repeats
    bounds: Integers
    """Where each message's tokens begin, and then how many there are in all."""

    @property
    def size(self) -> int:
        return len(self.bounds) - 1

    def rows(self) -> Integers:
        """Return the message that each token belongs to."""
        return np.arange(self.size).repeat(self.bounds[1:] - self.bounds[:-1])

    def field_sizes(self) -> Integers:
        """Count the tokens in each field, in an array of shape (messages, fields)."""
        cells = (np.arange(self.size) * len(FIELD_NAMES)).repeat(self.bounds[1:] - self.bounds[:-1])
        cells += field_of(self.tokens)
        # Each message's tokens are in order, and so in order of field.
        bounds = cells.searchsorted(np.arange(self.size * len(FIELD_NAMES) + 1))
        return (bounds[1:] - bounds[:-1]).reshape(self.size, len(FIELD_NAMES))


def field_of(tokens: Tokens) -> Integers:
    return (tokens >> HASH_BITS).view(np.int64)


def vectorize(batch: Sequence[Fields], stemming: str | None = None) -> Vectors:
    """Make the vectors of a batch, merging all its repeats with one sort."""
    keys = tokenize(split_words(batch, stemming)).keys
    keys.sort()
    firsts = first_of_each(keys).nonzero()[0]
    repeats = np.concatenate([firsts[1:], [len(keys)]]) - firsts
    keys = keys[firsts]
    bounds = keys.searchsorted(np.arange(len(batch) + 1, dtype=np.uint64) << TOKEN_BITS)
    return Vectors(keys & _TOKEN_MASK, np.minimum(repeats, MAX_REPEATS).astype(np.uint8), bounds)


def pack(vectors: Vectors) -> list[bytes]:
    """Return each message's vector as the ledger keeps it."""
    wide = (vectors.tokens | vectors.repeats.astype(np.uint64) << TOKEN_BITS).astype("<u8")
    data = np.ndarray(wide.shape, f"V{_PACKED_BYTES}", wide, strides=(8,)).tobytes()
    return [data[start:end] for start, end in pairwise((vectors.bounds * _PACKED_BYTES).tolist())]


def unpack(packed: Sequence[bytes]) -> Vectors:
    data = b"".join([*packed, bytes(8)])
    bounds = np.array([0, *map(len, packed)]).cumsum() // _PACKED_BYTES
    wide = np.ndarray((bounds[-1],), "<u8", data, strides=(_PACKED_BYTES,)).astype(np.uint64)
    return Vectors(wide & _TOKEN_MASK, (wide >> TOKEN_BITS).astype(np.uint8), bounds)
