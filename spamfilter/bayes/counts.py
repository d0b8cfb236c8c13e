"""How often each class has shown each token, and the running totals that scoring needs."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from spamfilter.arrays import Floats, Integers, Repeats, distinct


class Evidence(NamedTuple):
    """The tokens of a batch of messages, one entry each."""

    size: int
    rows: Integers
    repeats: Floats | Repeats
    counts: Floats
    """Shape (classes, entries)."""

    def total(self, terms: Floats) -> Floats:
        """Add up one term per entry, by message."""
        return np.bincount(self.rows, terms, self.size).astype(np.float64, copy=False)


class Counts:
    """A table of classes by columns. An update costs only what it touches.

    The totals speak for the whole model, even when only some of its columns are in memory.
    """

    def __init__(self, classes: int, fields: int = 1, *, with_spread: bool = False) -> None:
        self.table: Floats = np.zeros((classes, 256))
        self.messages: Floats = np.zeros(classes)
        self.field_totals: Floats = np.zeros((classes, fields))
        self.vocabulary_size = 0
        # For each class, how many tokens have each count. Bernoulli's absent words need it.
        self.spread: list[Counter[float]] = [Counter() for _ in range(classes) if with_spread]

    def reserve(self, width: int) -> None:
        """Make room for that many columns."""
        if width > self.table.shape[1]:
            grown = np.zeros((len(self.table), 1 << width.bit_length()))
            grown[:, : self.table.shape[1]] = self.table
            self.table = grown

    def add(self, columns: Integers, fields: Integers, classes: Integers, amounts: Floats) -> None:
        """Add each amount to its class and column. Negative amounts unlearn."""
        touched = distinct(columns)
        before = self.table.take(touched, axis=1)
        np.add.at(self.table.reshape(-1), classes * self.table.shape[1] + columns, amounts)
        cells = classes * self.field_totals.shape[1] + fields
        np.add.at(self.field_totals.reshape(-1), cells, amounts)
        after = self.table.take(touched, axis=1)
        self.vocabulary_size += int(after.any(axis=0).sum() - before.any(axis=0).sum())
        for spread, old, new in zip(self.spread, before, after, strict=False):
            spread.update(_tally(new))
            spread -= _tally(old)


def _tally(counts: Floats) -> Counter[float]:
    values, tokens = np.unique(counts[counts > 0], return_counts=True)
    return Counter(dict(zip(values.tolist(), tokens.tolist(), strict=True)))
