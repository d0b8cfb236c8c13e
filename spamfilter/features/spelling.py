"""Recover the words behind tokens, from the message in hand: a model holds only their hashes."""

import unicodedata

import numpy as np

from spamfilter.features.alphabets import NAMES
from spamfilter.features.fields import FIELD_NAMES, FIELDS
from spamfilter.features.tokens import ROW_BITS, field_of, tokenize
from spamfilter.features.words import split_words
from spamfilter.message.facts import describe_fact
from spamfilter.message.fields import Fields
from spamfilter.system.arrays import Integers

_MAX_SPELLED_BYTES = 60
_FACTS, _SOURCE = map(FIELD_NAMES.index, ("facts", "source"))


def spell_tokens(fields: Fields, stemming: str | None) -> dict[int, str]:
    """Return readable text for each token of one message. A run is shown as its whole words."""
    words = split_words([fields], stemming)
    keys, runs, pairs = tokenize(words)
    keys >>= ROW_BITS
    tokens = keys.tolist()
    readable = b"".join(words.readable).lower()
    run_fields = field_of(keys[len(words.starts) :][: len(runs)])
    lasts = runs + np.array([field.run_bytes - 1 for field in FIELDS]).take(run_fields)
    run_starts, run_ends = _whole_words(readable, runs, lasts)
    starts = np.concatenate([words.starts, run_starts, words.starts[pairs]]).tolist()
    ends = np.concatenate([words.ends, run_ends, words.ends[pairs + 1]]).tolist()
    places = dict(zip(tokens, zip(starts, ends, strict=True), strict=True))
    spellings = {
        (start, end): unicodedata.normalize(
            "NFC", " ".join(readable[start:end].decode(errors="ignore").split())
        )
        for start, end in set(places.values())
    }
    spelled = {token: spellings[place] for token, place in places.items()}
    numbers = field_of(keys)
    for token in keys[numbers == _FACTS].tolist():
        spelled[token] = describe_fact(spellings[places[token]])
    return spelled | dict.fromkeys(keys[numbers == _SOURCE].tolist(), fields.source)


def _whole_words(text: bytes, firsts: Integers, lasts: Integers) -> tuple[Integers, Integers]:
    """Return slices' bounds: each from the word with its first byte to the one with its last."""
    gaps = (np.frombuffer(text.translate(NAMES), np.uint8) == 0).nonzero()[0]
    starts = gaps[gaps.searchsorted(firsts, "right") - 1] + 1
    ends = gaps[gaps.searchsorted(lasts)]
    return (
        starts.clip(firsts - _MAX_SPELLED_BYTES, firsts),
        ends.clip(lasts + 1, lasts + _MAX_SPELLED_BYTES),
    )
