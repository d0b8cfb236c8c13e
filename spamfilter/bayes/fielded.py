"""Multinomial naive Bayes over binary vectors, one for each field, with weighted counts."""

import numpy as np

from spamfilter.arrays import Floats, Integers
from spamfilter.bayes.counts import Counts, Evidence

# Weights are whole numbers, so that unlearning is exact. This one stands for a whole message.
FULL_WEIGHT = 64
SMOOTHING = 0.1 * FULL_WEIGHT
# A field's score shrinks toward zero as if it held this many more tokens that say nothing.
SHRINKAGE = 5.0
# A message scored this far toward its own label counts half, and less and less beyond.
HALF_WEIGHT_MARGIN = 0.5
MARGIN_SCALE = 0.2


def token_shares(evidence: Evidence, counts: Counts) -> Floats:
    """Return each entry's share of its field's score."""
    totals = np.maximum(counts.field_totals, 1)
    scales = totals.sum(axis=0) / 2 / totals
    ham, spam = evidence.counts * scales.take(evidence.fields, axis=1) + SMOOTHING
    confidence = np.abs(spam - ham) / (spam + ham)
    cells = _cells(evidence, counts)
    return confidence * np.log(spam / ham) / (np.bincount(cells, confidence) + SHRINKAGE)[cells]


def field_scores(evidence: Evidence, counts: Counts, shares: Floats) -> Floats:
    """Return an array of shape (messages, fields)."""
    fields = counts.field_totals.shape[1]
    sums = np.bincount(_cells(evidence, counts), shares, evidence.size * fields)
    return sums.astype(np.float64, copy=False).reshape(evidence.size, fields)


def weights(margins: Floats) -> Integers:
    """Weigh messages by how far toward their label they scored: easy ones barely count."""
    share = 0.5 - 0.5 * np.tanh((margins - HALF_WEIGHT_MARGIN) / (2 * MARGIN_SCALE))
    return np.rint(FULL_WEIGHT * share).astype(np.int64)


def _cells(evidence: Evidence, counts: Counts) -> Integers:
    cells: Integers = evidence.rows * counts.field_totals.shape[1] + evidence.fields
    return cells
