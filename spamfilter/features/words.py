"""Lay a batch's text out in one buffer, and find its words with no Python object for a word."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple
from zlib import crc32

import numpy as np

from spamfilter.features.alphabets import LAST_MARK, PROSE
from spamfilter.features.fields import RUN_FIELDS, WORD_FIELDS
from spamfilter.features.folding import fold, stemmer
from spamfilter.message.fields import Fields
from spamfilter.system.arrays import Integers
from spamfilter.system.scanning import translate

TEXT_FIELDS = (*WORD_FIELDS, *RUN_FIELDS)


class Words(NamedTuple):
    """A batch's texts: the first of TEXT_FIELDS for every message, then the second, and so on."""

    readable: list[bytes]
    text: bytes
    """The readable pieces, joined, each in its field's alphabet."""
    offsets: Integers
    """Where each text begins, and then where the last one ends. One byte parts each two."""
    starts: Integers
    ends: Integers
    bounds: Integers
    """Where the words of each text begin, and then how many there are in all."""


def split_words(batch: Sequence[Fields], stemming: str | None) -> Words:
    lengths = [0]
    readable, translated = [b"\0"], [b"\0"]
    for texts, field in zip(_field_texts(batch, stemming), TEXT_FIELDS, strict=True):
        lengths += map(len, texts)
        readable.append(b" ".join([*texts, b""]))
        translated.append(translate(readable[-1], field.alphabet))
    # The padding lets eight bytes be read anywhere.
    text = b"".join([*translated, bytes(8)])
    offsets = (np.array(lengths) + 1).cumsum()
    word_offsets = offsets[: len(WORD_FIELDS) * len(batch) + 1]

    codes = np.frombuffer(text, np.uint8, word_offsets[-1])
    kinds = (codes > LAST_MARK).view(np.uint8) + (codes > 0)
    edges = (kinds[1:] != kinds[:-1]).nonzero()[0]
    edges += 1
    opening = (codes.take(edges) > 0).nonzero()[0]
    starts, ends = edges.take(opening), edges[1:].take(opening)
    return Words(readable, text, offsets, starts, ends, starts.searchsorted(word_offsets))


def _field_texts(batch: Sequence[Fields], stemming: str | None) -> list[list[bytes]]:
    """Return, for each of TEXT_FIELDS, its folded text in each message."""
    columns = dict(
        zip(Fields._fields, zip(*batch, strict=True) if batch else repeat(()), strict=False)
    )
    columns["body"] = tuple([f"{fields.untagged_subject} {fields.body}" for fields in batch])
    # A word's hash skips its middle, which is where one "news@" address differs from the next.
    columns["source"] = tuple(
        [f"{crc32(each.encode()):08x}" if each else "" for each in columns["source"]]
    )
    texts = {}
    for field in WORD_FIELDS:
        prepare = stemmer(stemming) if stemming and field.alphabet is PROSE else fold
        limit, column = field.limit, columns[field.source]
        texts[field.name] = [prepare(text).encode()[:limit] if text else b"" for text in column]
    runs = [[text[: field.limit] for text in texts[field.source]] for field in RUN_FIELDS]
    return [*texts.values(), *runs]
