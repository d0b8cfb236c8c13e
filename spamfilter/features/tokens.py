"""Hash a batch's words, pairs of words and runs of bytes into tokens.

A token is a 40-bit number: 4 bits that name its field, above a 36-bit hash of its text. Stored
models depend on the hash and on each field's number, so neither may change.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spamfilter.features.words import SOURCES, WORD_SOURCES, Words
from spamfilter.system.arrays import Integers, Tokens, spans

HASH_BITS = 36
TOKEN_BITS = 40
ROW_BITS = 16
FIELD_NAMES = (*(source.field for source in SOURCES), "phrases")
HEADER_FIELDS = ("route", "origin", "sender", "addresses", "headers", "layout", "subject", "style")

MAX_PHRASES = 400
_BODY, _FRAGMENTS, _STYLE, _PHRASES = map(
    FIELD_NAMES.index, ("body", "fragments", "style", "phrases")
)
RUN_BYTES = {_FRAGMENTS: 4, _STYLE: 5}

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


def tokenize(words: Words) -> Occurrences:
    size = (len(words.offsets) - 1) // len(SOURCES)
    windows = np.ndarray((len(words.text) - 7,), "<u8", words.text, strides=(1,))
    frames, run_bytes = _layout(size)

    word_counts = words.bounds[1:] - words.bounds[:-1]
    word_values = _word_values(windows, words.starts, words.ends)

    offsets = words.offsets[WORD_SOURCES * size :]
    run_counts = np.maximum(offsets[1:] - offsets[:-1] - run_bytes, 0)
    runs = spans(offsets[:-1], run_counts)
    run_values = windows[runs] & _LENGTH_MASKS[run_bytes].repeat(run_counts)

    body = slice(_BODY * size, (_BODY + 1) * size)
    pair_counts = np.minimum(np.maximum(word_counts[body] - 1, 0), MAX_PHRASES)
    pairs = spans(words.bounds[body], pair_counts)
    pair_values = _mix(word_values.take(pairs)) * _ODD[2] + word_values[1:].take(pairs)

    keys = _mix(np.concatenate([word_values, run_values, pair_values]))
    keys >>= 64 - HASH_BITS
    keys <<= ROW_BITS
    keys |= frames.repeat(np.concatenate([word_counts, run_counts, pair_counts]))
    return Occurrences(keys, runs, pairs)


@lru_cache(maxsize=4)
def _layout(size: int) -> tuple[Tokens, Integers]:
    """Return the keys less their hash, for each field of each message, and each run's length."""
    fields = np.arange(len(FIELD_NAMES), dtype=np.uint64)[:, None] << HASH_BITS + ROW_BITS
    frames = fields | np.arange(size, dtype=np.uint64)
    return frames.ravel().astype(np.uint64), np.repeat(list(RUN_BYTES.values()), size)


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
