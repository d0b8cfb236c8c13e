"""Sparse vectors: for each message of a batch, its tokens and how often each occurs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.features.tokens import ROW_BITS, tokenize
from spamfilter.features.words import split_words
from spamfilter.message.fields import Fields
from spamfilter.system.arrays import Integers, Repeats, Tokens, first_of_each

MAX_ROWS = 1 << ROW_BITS
MAX_REPEATS = 255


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


def vectorize(batch: Sequence[Fields], stemming: str | None = None) -> Vectors:
    keys = tokenize(split_words(batch, stemming)).keys
    return from_keys(len(batch), *merge_repeats(keys))


def merge_repeats(keys: Tokens) -> tuple[Tokens, Repeats]:
    """Sort keys in place, and return each once with how often it occurs."""
    keys.sort()
    bounds = first_of_each(keys, and_end=True).nonzero()[0]
    repeats = np.minimum(bounds[1:] - bounds[:-1], MAX_REPEATS).astype(np.uint8)
    return keys.take(bounds[:-1]), repeats


def from_keys(size: int, keys: Tokens, repeats: Repeats) -> Vectors:
    """Take apart ordered keys, each a token above a row."""
    if size > MAX_ROWS:
        raise ValueError(f"A batch holds at most {MAX_ROWS:,} messages.")
    rows = keys.view(np.int64) & (MAX_ROWS - 1)
    keys >>= ROW_BITS
    is_first = first_of_each(keys)
    places = is_first.astype(np.intp)
    places[:1] = 0
    return Vectors(size, keys.compress(is_first), places.cumsum(out=places), rows, repeats)
