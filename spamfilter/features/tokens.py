"""Cut a batch of fields into hashed tokens, making no Python object for a token.

A token is a 48-bit number: 4 bits that name its field, above a 44-bit hash of its text. Stored
models depend on that hash, so it may not change.
"""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.arrays import Integers, Tokens, spans
from spamfilter.features.folding import fold, stemmer
from spamfilter.message.fields import Fields

HASH_BITS = 44
TOKEN_BITS = 48
FIELD_NAMES = (*Fields._fields, "phrases")
HEADER_FIELDS = ("route", "addresses", "headers", "layout", "subject")

_TEXT_FIELDS = len(Fields._fields)
_PHRASES = FIELD_NAMES.index("phrases")
_BODY = FIELD_NAMES.index("body")
_STEMMED = (FIELD_NAMES.index("subject"), _BODY)
MAX_WORDS = 1000
MAX_PHRASES = 400

# Letters go to lower case, and whatever parts words goes to zero.
_WORD_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789$_'!%" + bytes(range(0x80, 0x100))
_FOLD_ASCII = bytes(byte if byte in _WORD_BYTES else 0 for byte in bytes(range(256)).lower())
_LENGTH_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
# The odd constants of SplitMix64 (Steele, Lea and Flood, 2014).
_ODD = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)


class Words(NamedTuple):
    """Every word of a batch, in order."""

    text: bytes
    starts: Integers
    ends: Integers
    bounds: Integers
    """Where the words of each field of each message begin, and then how many there are in all."""


def split_words(batch: Sequence[Fields], stemming: str | None) -> Words:
    texts = [fold(text) for fields in batch for text in fields]
    if stemming:
        for field in _STEMMED:
            texts[field::_TEXT_FIELDS] = map(stemmer(stemming), texts[field::_TEXT_FIELDS])
    encoded = list(map(str.encode, texts))
    # The padding lets eight bytes be read at any word.
    text = b" ".join([b"", *encoded, bytes(8)]).translate(_FOLD_ASCII)
    in_word = np.frombuffer(text, np.uint8) != 0
    edges = (in_word[1:] != in_word[:-1]).nonzero()[0]
    starts, ends = edges[::2] + 1, edges[1::2] + 1
    offsets = np.fromiter(map(len, [b"", *encoded]), np.int64, len(encoded) + 1)
    return Words(text, starts, ends, starts.searchsorted((offsets + 1).cumsum()))


def hash_words(words: Words) -> Tokens:
    """Hash each word's first eight bytes and, if it is longer, its last eight and its length."""
    windows = np.ndarray((len(words.text) - 7,), "<u8", words.text, strides=(1,))
    lengths = words.ends - words.starts
    hashes: Tokens = windows[words.starts] & _LENGTH_MASKS.take(lengths, mode="clip")
    long = (lengths > 8).nonzero()[0]
    hashes[long] += _mix(windows[words.ends[long] - 8]) + lengths[long].astype(np.uint64)
    return _mix(hashes)


def _mix(values: Tokens) -> Tokens:
    values = values * _ODD[0]
    values ^= values >> 32
    values *= _ODD[1]
    return values


class Occurrences(NamedTuple):
    """Every token of a batch, repeats included, and the words that it was made from."""

    keys: Tokens
    """The message's place in the batch, above the token."""
    first_words: Integers
    last_words: Integers


def tokenize(words: Words) -> Occurrences:
    hashes = hash_words(words)
    starts, lengths = words.bounds[:-1], words.bounds[1:] - words.bounds[:-1]
    messages, fields = np.divmod(np.arange(len(starts), dtype=np.uint64), _TEXT_FIELDS)
    prefixes = messages << TOKEN_BITS | fields << HASH_BITS

    word_counts = np.minimum(lengths, MAX_WORDS)
    singles = spans(starts, word_counts)
    single_keys = hashes[singles] >> (64 - HASH_BITS) | prefixes.repeat(word_counts)

    body = slice(_BODY, None, _TEXT_FIELDS)
    pair_counts = np.maximum(np.minimum(lengths[body] - 1, MAX_PHRASES), 0)
    pairs = spans(starts[body], pair_counts)
    pair_keys = _mix(hashes[pairs] * _ODD[2] + hashes[pairs + 1]) >> (64 - HASH_BITS)
    pair_keys |= (messages[body] << TOKEN_BITS | _PHRASES << HASH_BITS).repeat(pair_counts)
    return Occurrences(
        np.concatenate([single_keys, pair_keys]),
        np.concatenate([singles, pairs]),
        np.concatenate([singles, pairs + 1]),
    )


def spell_tokens(fields: Fields, stemming: str | None) -> dict[int, str]:
    """Return the text of each token of one message."""
    words = split_words([fields], stemming)
    spellings = {}
    for token, first, last in zip(*(array.tolist() for array in tokenize(words)), strict=True):
        text = words.text[words.starts[first] : words.ends[last]].replace(b"\0", b" ").decode()
        spellings[token] = unicodedata.normalize("NFC", " ".join(text.split()))
    return spellings
