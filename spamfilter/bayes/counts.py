"""How often each class has shown each token, and the running totals that scoring needs."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from spamfilter.errors import SpamfilterError
from spamfilter.system.arrays import Floats, Integers, Repeats, first_of_each, sums_by_cell

MAX_WHOLE_COUNT = 2**32 - 1


class Evidence(NamedTuple):
    """The tokens of a batch of messages, one entry each."""

    size: int
    rows: Integers
    repeats: Floats | Repeats
    counts: Floats
    """Shape (classes, entries)."""

    def total(self, terms: Floats) -> Floats:
        """Add up one term per entry, by message."""
        return sums_by_cell(self.rows, terms, self.size)


class Counts:
    """Each class's count in each column of the vocabulary. An update costs only what it touches.

    The totals speak for the whole model, even when only some of its columns are in memory.
    """

    def __init__(
        self, classes: int, fields: int = 1, *, whole: bool = False, with_spread: bool = False
    ) -> None:
        # Fetching counts is mostly waiting for memory. So a column's lie side by side, and whole
        # ones take half the room.
        self.table = np.zeros((256, classes), np.uint32 if whole else np.float64)
        self.messages: Floats = np.zeros(classes)
        self.field_totals: Floats = np.zeros((classes, fields))
        self.vocabulary_size = 0
        # For each class, how many tokens have each count. Bernoulli's absent words need it.
        self.spread: list[Counter[float]] = [Counter() for _ in range(classes) if with_spread]

    def reserve(self, width: int) -> None:
        """Make room for that many columns."""
        if width > len(self.table):
            grown = np.zeros((1 << width.bit_length(), self.table.shape[1]), self.table.dtype)
            grown[: len(self.table)] = self.table
            self.table = grown

    def of(self, columns: Integers) -> Floats:
        """Return an array of shape (classes, columns)."""
        return np.ascontiguousarray(self.table.take(columns, axis=0).T, np.float64)

    def add(self, columns: Integers, fields: Integers, amounts: Floats) -> None:
        """Add amounts of shape (classes, columns) to distinct columns, given in order of field.

        Negative amounts unlearn.
        """
        before = self.of(columns)
        after = before + amounts
        if self.table.dtype == np.uint32 and after.max(initial=0) > MAX_WHOLE_COUNT:
            raise SpamfilterError(f"A token's count would pass the limit of {MAX_WHOLE_COUNT:,}.")
        for label, counts in enumerate(after.astype(self.table.dtype, copy=False)):
            self.table[:, label][columns] = counts
        firsts = first_of_each(fields).nonzero()[0]
        self.field_totals[:, fields[firsts]] += np.add.reduceat(amounts, firsts, axis=1)
        self.vocabulary_size += _count_seen(after) - _count_seen(before)
        for spread, old, new in zip(self.spread, before, after, strict=False):
            spread.update(_tally(new))
            spread -= _tally(old)


def _count_seen(counts: Floats) -> int:
    return int(np.count_nonzero(counts.sum(axis=0) > 0))


def _tally(counts: Floats) -> Counter[float]:
    values, tokens = np.unique(counts[counts > 0], return_counts=True)
    return Counter(dict(zip(values.tolist(), tokens.tolist(), strict=True)))
