"""Recover the words behind tokens, from the message in hand: a model holds only their hashes."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from spamfilter.features.alphabets import NAMES
from spamfilter.features.fields import FIELD_NAMES, FIELDS
from spamfilter.features.tokens import ROW_BITS, field_of, tokenize
from spamfilter.features.vectors import MAX_ROWS
from spamfilter.features.words import split_words
from spamfilter.message.facts import describe_fact
from spamfilter.message.fields import Fields
from spamfilter.system.arrays import Integers, Tokens, first_of_each

_MAX_SPELLED_BYTES = 60
_FACTS, _SOURCE = map(FIELD_NAMES.index, ("facts", "source"))


class Spelling:
    """Where in a batch's text each entry of its vectors comes from. A run has its whole words."""

    def __init__(self, batch: Sequence[Fields], stemming: str | None) -> None:
        self._batch = batch
        words = split_words(batch, stemming)
        keys, runs, pairs = tokenize(words)
        self._text = b"".join(words.readable).lower()
        run_fields = field_of(keys[len(words.starts) :][: len(runs)] >> np.uint64(ROW_BITS))
        lasts = runs + np.array([field.run_bytes - 1 for field in FIELDS]).take(run_fields)
        run_starts, run_ends = _whole_words(self._text, runs, lasts)
        starts = np.concatenate([words.starts, run_starts, words.starts[pairs]])
        ends = np.concatenate([words.ends, run_ends, words.ends[pairs + 1]])
        # Entries are in order of key. Each is spelled as its first occurrence.
        order = keys.argsort()
        firsts = np.minimum.reduceat(order, first_of_each(keys.take(order)).nonzero()[0])
        self.starts: Integers = starts.take(firsts)
        self.ends: Integers = ends.take(firsts)
        self.rows: Integers = keys.view(np.int64).take(firsts) & (MAX_ROWS - 1)
        self.tokens: Tokens = keys.take(firsts) >> np.uint64(ROW_BITS)
        self.fields = field_of(self.tokens)

    def texts(self, entries: Integers) -> list[str]:
        columns = (self.rows, self.fields, self.starts, self.ends)
        return list(map(self._spell, *(column.take(entries).tolist() for column in columns)))

    def _spell(self, row: int, field: int, start: int, end: int) -> str:
        if field == _SOURCE:
            return self._batch[row].source
        text = " ".join(self._text[start:end].decode(errors="ignore").split())
        return describe_fact(text) if field == _FACTS else unicodedata.normalize("NFC", text)


def spell_tokens(fields: Fields, stemming: str | None) -> dict[int, str]:
    """Return readable text for each token of one message."""
    spelling = Spelling([fields], stemming)
    texts = spelling.texts(np.arange(len(spelling.tokens)))
    return dict(zip(spelling.tokens.tolist(), texts, strict=True))


def _whole_words(text: bytes, firsts: Integers, lasts: Integers) -> tuple[Integers, Integers]:
    """Return slices' bounds: each from the word with its first byte to the one with its last."""
    gaps = (np.frombuffer(text.translate(NAMES), np.uint8) == 0).nonzero()[0]
    starts = gaps[gaps.searchsorted(firsts, "right") - 1] + 1
    ends = gaps[gaps.searchsorted(lasts)]
    return (
        starts.clip(firsts - _MAX_SPELLED_BYTES, firsts),
        ends.clip(lasts + 1, lasts + _MAX_SPELLED_BYTES),
    )
