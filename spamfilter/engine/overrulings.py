"""What a person has said against the model's firm opinion, by message and by list or sender.

To turn such a message by the counts alone would take a weight that skews all mail with the same
words, and the correction may be a slip. So it counts lightly, and takes effect here instead.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from spamfilter.features.fields import FIELD_NAMES
from spamfilter.features.tokens import field_of
from spamfilter.features.vectors import Vectors
from spamfilter.system.arrays import Floats, Integers, Mask

# The message itself scores at least this far toward its label.
_PINNED_LOG_ODDS = 10.0
# Each overruling moves all mail from its source by a step. Toward spam, the first two do not.
_STEP_LOG_ODDS = 6.0
_MAX_STEPS = 3
_SLIPS = 2

_SOURCE = FIELD_NAMES.index("source")
# What no delivery changes.
_CONTENT = [FIELD_NAMES.index(name) for name in ("sender", "subject", "links", "body")]
# Above every token, so that one table holds both.
_FINGERPRINTS = 1 << 52


class Overrulings:
    def __init__(self, rows: Iterable[Sequence[int]] = ()) -> None:
        self._counts = {key: [ham, spam] for key, ham, spam in rows}
        """For a source's token or a fingerprint, how often it was overruled to ham and to spam."""

    def __bool__(self) -> bool:
        return bool(self._counts)

    def rows(self) -> list[list[int]]:
        return sorted([key, *counts] for key, counts in self._counts.items())

    def count(self, vectors: Vectors, classes: Integers, amounts: Integers) -> None:
        """Add each message's amount, which is 1, 0 or -1."""
        if not amounts.any():
            return
        for row, key in [*_sources(vectors), *enumerate(_fingerprints(vectors))]:
            counts = self._counts.setdefault(key, [0, 0])
            counts[classes[row]] += int(amounts[row])
            if not any(counts):
                del self._counts[key]

    def are_repeats(self, vectors: Vectors, classes: Integers) -> Mask:
        """Mark the messages whose source has been overruled that way before."""
        repeats = np.zeros(vectors.size, bool)
        for row, token in _sources(vectors):
            repeats[row] = self._counts.get(token, (0, 0))[classes[row]]
        return repeats

    def shift_sources(self, vectors: Vectors, scores: Floats, *, junks_sources: bool) -> Floats:
        """Move the scores of mail whose source has been overruled."""
        scores = scores.copy()
        for row, token in _sources(vectors):
            if token in self._counts:
                ham, spam = self._counts[token]
                # Someone who has said both of one source judges its mail one by one.
                steps = abs(spam - ham) - _MAX_STEPS * min(ham, spam) - _SLIPS * (spam > ham)
                sign = junks_sources if spam > ham else -1
                scores[row] += sign * _STEP_LOG_ODDS * min(max(steps, 0), _MAX_STEPS)
        return scores

    def pin(self, vectors: Vectors, scores: Floats, caution: float) -> Floats:
        """Give the very messages that were overruled the scores that a person asked for.

        Spam must also pass the `caution` by which its cut-off has been raised.
        """
        scores = scores.copy()
        for row, fingerprint in enumerate(_fingerprints(vectors)):
            if fingerprint in self._counts:
                ham, spam = self._counts[fingerprint]
                if spam > ham:
                    scores[row] = max(scores[row], _PINNED_LOG_ODDS + caution)
                else:
                    scores[row] = min(scores[row], -_PINNED_LOG_ODDS)
        return scores


def source_entries(vectors: Vectors) -> slice:
    """Return where the entries of the `source` field are: at most one for each message."""
    return _entries_of(vectors, [_SOURCE])[0]


def _entries_of(vectors: Vectors, fields: list[int]) -> list[slice]:
    among_tokens = field_of(vectors.tokens).searchsorted([[field, field + 1] for field in fields])
    return [slice(*bounds) for bounds in vectors.places.searchsorted(among_tokens).tolist()]


def _sources(vectors: Vectors) -> Iterable[tuple[int, int]]:
    """Return the row and the source's token of each message that has one."""
    entries = source_entries(vectors)
    tokens = vectors.tokens.take(vectors.places[entries])
    return zip(vectors.rows[entries].tolist(), tokens.tolist(), strict=True)


def _fingerprints(vectors: Vectors) -> list[int]:
    """Add up each message's tokens, which are hashes already. The sums are exact."""
    hashes = vectors.tokens.astype(np.float64)
    sums = np.zeros(vectors.size)
    for entries in _entries_of(vectors, _CONTENT):
        sums += np.bincount(vectors.rows[entries], hashes.take(vectors.places[entries]), len(sums))
    fingerprints: list[int] = (sums.astype(np.int64) % _FINGERPRINTS + _FINGERPRINTS).tolist()
    return fingerprints
