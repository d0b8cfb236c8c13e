"""Hash a batch's words, pairs of words and runs of bytes into tokens.

A token is a 40-bit number: its field above a hash of its text. Each of the first 13 fields has
4 bits and a 36-bit hash. The three values left over are shared out among 48 later fields, with
8 bits and a 32-bit hash each. Stored models depend on all this, so none of it may change.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spamfilter.features.fields import PAIR_FIELDS, RUN_FIELDS, WORD_FIELDS
from spamfilter.features.words import TEXT_FIELDS, Words
from spamfilter.system.arrays import Integers, Tokens, spans

HASH_BITS = 36
TOKEN_BITS = 40
ROW_BITS = 16

_WIDE_FIELDS = 13
_NARROW_HASH_BITS = 32
# The number of the field that owns each value of a token's top byte.
_OWNERS = np.concatenate([np.arange(_WIDE_FIELDS).repeat(16), _WIDE_FIELDS + np.arange(48)])
MAX_FIELDS = int(_OWNERS[-1]) + 1

_IN_ORDER = (*TEXT_FIELDS, *PAIR_FIELDS)
_NARROW_PLACES = [place for place, field in enumerate(_IN_ORDER) if field.number >= _WIDE_FIELDS]
_PAIRED_PLACES = [[each.name for each in WORD_FIELDS].index(field.source) for field in PAIR_FIELDS]

_LENGTH_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
# The odd constants of SplitMix64 (Steele, Lea and Flood, 2014).
_ODD = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)


class Occurrences(NamedTuple):
    """Every token of a batch, repeats included: its words, then its runs, then its pairs."""

    keys: Tokens
    """The token, above ROW_BITS that hold its message's place in the batch."""
    runs: Integers
    """Where each run begins in the text."""
    pairs: Integers
    """Which word each pair begins with."""


def field_of(tokens: Tokens) -> Integers:
    numbers: Integers = _OWNERS.take(tokens.view(np.int64) >> _NARROW_HASH_BITS)
    return numbers


def tokenize(words: Words) -> Occurrences:
    size = (len(words.offsets) - 1) // len(TEXT_FIELDS)
    windows = np.ndarray((len(words.text) - 7,), "<u8", words.text, strides=(1,))
    frames, run_bytes, paired, max_pairs = _layout(size)

    word_counts = words.bounds[1:] - words.bounds[:-1]
    word_values = _word_values(windows, words.starts, words.ends)

    offsets = words.offsets[len(WORD_FIELDS) * size :]
    run_counts = np.maximum(offsets[1:] - offsets[:-1] - run_bytes, 0)
    runs = spans(offsets[:-1], run_counts)
    run_values = windows[runs] & _LENGTH_MASKS[run_bytes].repeat(run_counts)

    pair_counts = np.minimum(np.maximum(word_counts.take(paired) - 1, 0), max_pairs)
    pairs = spans(words.bounds.take(paired), pair_counts)
    pair_values = _mix(word_values.take(pairs)) * _ODD[2] + word_values[1:].take(pairs)

    keys = _mix(np.concatenate([word_values, run_values, pair_values]))
    keys >>= 64 - HASH_BITS
    counts = np.concatenate([word_counts, run_counts, pair_counts])
    bounds = [0, *counts.reshape(len(_IN_ORDER), size).sum(axis=1).cumsum().tolist()]
    for place in _NARROW_PLACES:
        keys[bounds[place] : bounds[place + 1]] >>= HASH_BITS - _NARROW_HASH_BITS
    keys <<= ROW_BITS
    keys |= frames.repeat(counts)
    return Occurrences(keys, runs, pairs)


@lru_cache(maxsize=4)
def _layout(size: int) -> tuple[Tokens, Integers, Integers, Integers]:
    """Return what is the same for every batch of this size, for each field of each message.

    That is its keys less their hash; its runs' length; the text that it pairs, and how often.
    """
    rows = np.arange(size)
    top_bytes = _OWNERS.searchsorted([field.number for field in _IN_ORDER])
    frames = top_bytes[:, None] << _NARROW_HASH_BITS + ROW_BITS | rows
    return (
        frames.ravel().astype(np.uint64),
        np.repeat([field.run_bytes for field in RUN_FIELDS], size),
        (np.array(_PAIRED_PLACES)[:, None] * size + rows).ravel(),
        np.repeat([field.limit for field in PAIR_FIELDS], size),
    )


def _word_values(windows: Tokens, starts: Integers, ends: Integers) -> Tokens:
    """Return each word's first eight bytes; a longer one adds its last eight and its length."""
    lengths = ends - starts
    values: Tokens = windows[starts]
    values &= _LENGTH_MASKS.take(lengths, mode="clip")
    long = (lengths > 8).nonzero()[0]
    values[long] += _mix(windows[ends[long] - 8]) + lengths[long].astype(np.uint64) * _ODD[2]
    return values


def _mix(values: Tokens) -> Tokens:
    """Scramble the values in place."""
    values *= _ODD[0]
    values ^= values >> 32
    values *= _ODD[1]
    return values
