"""Lists and senders on which a user keeps overruling the site's model.

One correction among thousands of messages barely moves the next message of its kind. Someone who
junks a list that the model takes for good mail would never get their way by the counts alone.
A model that stands alone has no tastes: what it holds of a list is its owner's word already.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from spamfilter.features.fields import FIELD_NAMES
from spamfilter.features.tokens import field_of
from spamfilter.features.vectors import Vectors
from spamfilter.system.arrays import Floats, Integers

# The first corrections may be slips, or mail with a forged sender. Each further one is a step.
_SLIPS = 2
_STEP_LOG_ODDS = 6.0
_MAX_STEPS = 3
_SOURCE = FIELD_NAMES.index("source")


class Tastes:
    def __init__(self, rows: Iterable[Sequence[int]] = ()) -> None:
        self._overruled = {token: [ham, spam] for token, ham, spam in rows}
        """For the token of a list or sender, how often it was overruled to ham and to spam."""

    def __bool__(self) -> bool:
        return bool(self._overruled)

    def rows(self) -> list[list[int]]:
        return sorted([token, *counts] for token, counts in self._overruled.items())

    def count(self, vectors: Vectors, classes: Integers, amounts: Integers) -> None:
        """Add each message's amount, which is 1, 0 or -1, to its source."""
        for _, row, token in _sources(vectors) if amounts.any() else ():
            counts = self._overruled.setdefault(token, [0, 0])
            counts[classes[row]] += int(amounts[row])
            if not any(counts):
                del self._overruled[token]

    def votes(self, vectors: Vectors) -> Floats:
        """Return what to add to each entry's vote."""
        votes = np.zeros(len(vectors.rows))
        for entry, _, token in _sources(vectors):
            ham, spam = self._overruled.get(token, (0, 0))
            # Someone who has said both of one source judges its mail one by one.
            steps = min(max(abs(spam - ham) - _SLIPS - _MAX_STEPS * min(ham, spam), 0), _MAX_STEPS)
            votes[entry] = _STEP_LOG_ODDS * steps * (1 if spam > ham else -1)
        return votes


def _sources(vectors: Vectors) -> Iterable[tuple[int, int, int]]:
    """Return the place, the row and the token of each entry that names a source."""
    among_tokens = field_of(vectors.tokens).searchsorted([_SOURCE, _SOURCE + 1])
    start, end = vectors.places.searchsorted(among_tokens).tolist()
    tokens = vectors.tokens.take(vectors.places[start:end]).tolist()
    return zip(range(start, end), vectors.rows[start:end].tolist(), tokens, strict=True)
