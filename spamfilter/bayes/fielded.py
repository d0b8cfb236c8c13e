"""Multinomial naive Bayes over binary vectors, one for each field, with weighted counts."""

import numpy as np

from spamfilter.arrays import Floats, Integers
from spamfilter.bayes.counts import Counts, Evidence

# Weights are whole numbers, so that unlearning is exact. This one stands for a whole message.
FULL_WEIGHT = 64
SMOOTHING = 0.15 * FULL_WEIGHT
# A field's score shrinks toward zero as if it held three more tokens that say nothing, and as if
# each unknown token were a small part of another.
SHRINKAGE = 3.0
UNKNOWN_SHRINKAGE = 0.15
# A message scored this far toward its own label counts half, and less and less beyond.
HALF_WEIGHT_MARGIN = 0.2
MARGIN_SCALE = 0.2


def score_fields(
    evidence: Evidence, counts: Counts, sizes: Integers
) -> tuple[Floats, Floats, Floats]:
    """Return each entry's vote, each field's divisor, and each field's score: their quotient.

    `sizes` counts each field's tokens, known or not. It has the shape (messages, fields), as the
    divisors and scores do.
    """
    totals = np.maximum(counts.field_totals, 1)
    scaled = (totals.sum(axis=0) / 2 / totals).take(evidence.fields, axis=1)
    scaled *= evidence.counts
    scaled += SMOOTHING
    ham, spam = scaled
    confidence = np.square((spam - ham) / (spam + ham))
    votes = confidence * np.log(spam / ham)

    cells = evidence.rows * sizes.shape[1] + evidence.fields
    divisors = np.bincount(cells, confidence - UNKNOWN_SHRINKAGE, sizes.size).reshape(sizes.shape)
    divisors = divisors + (UNKNOWN_SHRINKAGE * sizes + SHRINKAGE)
    return votes, divisors, np.bincount(cells, votes, sizes.size).reshape(sizes.shape) / divisors


def weights(margins: Floats) -> Integers:
    """Weigh messages by how far toward their label they scored: easy ones barely count."""
    share = 0.5 - 0.5 * np.tanh((margins - HALF_WEIGHT_MARGIN) / (2 * MARGIN_SCALE))
    return np.rint(FULL_WEIGHT * share).astype(np.int64)
