"""Multinomial naive Bayes over binary vectors, one for each field, with weighted counts."""

from typing import NamedTuple

import numpy as np

from spamfilter.arrays import Floats, Integers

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


class FieldScores(NamedTuple):
    """A field's score is the sum of its tokens' votes over its divisor."""

    votes: Floats
    """One for each token. The others have the shape (messages, fields)."""
    divisors: Floats
    scores: Floats
    known: Floats
    """How many of the field's tokens some class has shown."""


def score_fields(counts: Floats, sizes: Integers, field_totals: Floats) -> FieldScores:
    """Score tokens that come in order of message and field, `sizes` of them in each.

    `counts` has the shape (2, tokens), and `field_totals` (2, fields).
    """
    totals = np.maximum(field_totals, 1)
    scales = (totals.sum(axis=0) / 2 / totals)[:, None].repeat(len(sizes), axis=1)
    scaled = scales.reshape(2, -1).repeat(sizes.ravel(), axis=1)
    scaled *= counts
    scaled += SMOOTHING
    ham, spam = scaled
    # Worked in place, in one array that a single pass can sum. The last entry is a spare.
    terms = np.empty((3, len(ham) + 1))
    votes, confidence, known = terms[:, :-1]
    np.add(spam, ham, out=known)
    np.subtract(spam, ham, out=confidence)
    confidence /= known
    confidence *= confidence
    np.greater(known, 2 * SMOOTHING, out=known)
    np.log(np.divide(spam, ham, out=votes), out=votes)
    votes *= confidence

    vote_sums, confidence_sums, known_sums = _sum_by_field(terms, sizes)
    divisors = confidence_sums + UNKNOWN_SHRINKAGE * (sizes - known_sums) + SHRINKAGE
    return FieldScores(votes, divisors, vote_sums / divisors, known_sums)


def _sum_by_field(terms: Floats, sizes: Integers) -> Floats:
    flat = sizes.ravel()
    # The spare entry ends the last field, so that it is summed just as in any other batch.
    terms[:, -1] = 0
    starts = np.concatenate([[0], flat.cumsum()])
    # For an empty field, `reduceat` gives the next entry rather than zero.
    sums: Floats = np.add.reduceat(terms, starts, axis=1)[:, :-1] * (flat > 0)
    return sums.reshape(len(terms), *sizes.shape)


def weights(margins: Floats) -> Integers:
    """Weigh messages by how far toward their label they scored: easy ones barely count."""
    share = 0.5 - 0.5 * np.tanh((margins - HALF_WEIGHT_MARGIN) / (2 * MARGIN_SCALE))
    whole: Integers = np.rint(FULL_WEIGHT * share).astype(np.int64)
    return whole
