"""Lay a batch's text out in one buffer, and find its words with no Python object for a word."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from spamfilter.features.folding import fold, stemmer
from spamfilter.message.fields import Fields
from spamfilter.system.arrays import Integers
from spamfilter.system.scanning import translate

_LETTERS = b"abcdefghijklmnopqrstuvwxyz0123456789_" + bytes(range(0x80, 0x100))
_PUNCTUATION = b"!\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~"
_LAST_MARK = len(_PUNCTUATION)


def _alphabet(letters: bytes, marks: bytes = b"") -> bytes:
    """Map letters to lower case, marks to the numbers from 1 to 31, and all else to zero."""
    return bytes(
        byte if byte in letters else marks.find(byte) + 1 for byte in bytes(range(256)).lower()
    )


# In prose, a run of punctuation is a word of its own.
_PROSE = _alphabet(_LETTERS, _PUNCTUATION)
NAMES = _alphabet(_LETTERS)
_HOSTS = _alphabet(_LETTERS + b".-")
# "Ann <ann7@x.org>" has the shape "Aaa <aaa0@a.aaa>".
_SHAPES = b" " * 33 + bytes(range(33, 128)) + b"x" * 128
_SHAPES = _SHAPES.translate(
    bytes.maketrans(_LETTERS[:36] + _LETTERS[:26].upper(), b"a" * 26 + b"0" * 10 + b"A" * 26)
)


class Source(NamedTuple):
    """A text that tokens are cut from."""

    field: str
    max_bytes: int
    alphabet: bytes


SOURCES = (
    Source("route", 800, _HOSTS),
    Source("origin", 200, _HOSTS),
    Source("sender", 200, NAMES),
    Source("addresses", 400, NAMES),
    Source("headers", 1000, NAMES),
    Source("layout", 800, _HOSTS),
    Source("subject", 300, _PROSE),
    Source("links", 700, NAMES),
    Source("structure", 700, NAMES),
    Source("body", 5000, _PROSE),
    Source("fragments", 200, _PROSE),
    Source("style", 120, _SHAPES),
)
# The first sources are cut into words, and the others into overlapping runs of bytes.
WORD_SOURCES = 10


class Words(NamedTuple):
    """A batch's texts: every message's first source, then every message's second, and so on."""

    readable: list[bytes]
    text: bytes
    """The readable pieces, joined, each in its source's alphabet."""
    offsets: Integers
    """Where each text begins, and then where the last one ends. One byte parts each two."""
    starts: Integers
    ends: Integers
    bounds: Integers
    """Where the words of each text begin, and then how many there are in all."""


def split_words(batch: Sequence[Fields], stemming: str | None) -> Words:
    lengths = [0]
    readable, translated = [b"\0"], [b"\0"]
    for texts, source in zip(_source_texts(batch, stemming), SOURCES, strict=True):
        lengths += map(len, texts)
        readable.append(b" ".join([*texts, b""]))
        translated.append(translate(readable[-1], source.alphabet))
    # The padding lets eight bytes be read anywhere.
    text = b"".join([*translated, bytes(8)])
    offsets = (np.array(lengths) + 1).cumsum()
    word_offsets = offsets[: WORD_SOURCES * len(batch) + 1]

    codes = np.frombuffer(text, np.uint8, word_offsets[-1])
    kinds = (codes > _LAST_MARK).view(np.uint8) + (codes > 0)
    edges = (kinds[1:] != kinds[:-1]).nonzero()[0]
    edges += 1
    opening = (codes.take(edges) > 0).nonzero()[0]
    starts, ends = edges.take(opening), edges[1:].take(opening)
    return Words(readable, text, offsets, starts, ends, starts.searchsorted(word_offsets))


def _source_texts(batch: Sequence[Fields], stemming: str | None) -> list[list[bytes]]:
    """Return, for each of SOURCES, its folded text in each message."""
    columns = dict(
        zip(Fields._fields, zip(*batch, strict=True) if batch else repeat(()), strict=False)
    )
    columns["body"] = tuple([f"{fields.subject} {fields.body}" for fields in batch])
    texts = {}
    for name, limit, alphabet in SOURCES[:WORD_SOURCES]:
        prepare = stemmer(stemming) if stemming and alphabet is _PROSE else fold
        texts[name] = [prepare(text).encode()[:limit] if text else b"" for text in columns[name]]
    fragments, style = SOURCES[WORD_SOURCES:]
    openings = [text[: fragments.max_bytes] for text in texts["body"]]
    addresses = [text[: style.max_bytes] for text in texts["addresses"]]
    return [*texts.values(), openings, addresses]
