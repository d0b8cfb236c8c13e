"""Multinomial naive Bayes over binary vectors, one for each field, with weighted counts."""

import math
from typing import NamedTuple

import numpy as np

from spamfilter.system.arrays import Floats, Integers, sums_by_cell

# Weights are whole numbers, so that unlearning is exact. This one stands for a whole message.
FULL_WEIGHT = 64
SMOOTHING = 0.13 * FULL_WEIGHT
# A field's score shrinks toward zero as if it held three more tokens that say nothing, and as if
# each unknown token were a small part of another.
SHRINKAGE = 3.0
UNKNOWN_SHRINKAGE = 0.25
# A message scored this far toward its own label counts half, and less and less beyond.
HALF_WEIGHT_MARGIN = 0.2
MARGIN_SCALE = 0.2
# Below this many ham a model is young: ordinary words that its few ham happen to lack look like
# spam. More spam does little to cure that, so it takes many to count as one ham.
YOUNG_HAM = 330
SPAM_FOR_HAM = 16


class FieldScores(NamedTuple):
    """A field's score is the sum of its tokens' votes over its divisor."""

    votes: Floats
    """One for each entry. The others have the shape (messages, fields)."""
    divisors: Floats
    scores: Floats
    sizes: Floats
    """How many tokens the field has."""
    known: Floats
    """How many of them some class has shown."""


def score_fields(
    counts: Floats,
    fields: Integers,
    totals: Floats,
    places: Integers,
    rows: Integers,
    size: int,
    messages: Floats,
) -> FieldScores:
    """Score `size` messages, in which the token at each of `places` occurs in that row.

    Each token has a field and two `counts`, of shape (2, tokens); `totals` is (2, fields).
    The model holds that many `messages` of each class.
    """
    youth = max(1 - (messages[0] + messages[1] / SPAM_FOR_HAM) / YOUNG_HAM, 0) ** 2
    smoothing = SMOOTHING * (1 + 2 * youth)
    totals = np.maximum(totals, 1)
    scaled = (totals.sum(axis=0) / 2 / totals).take(fields, axis=1)
    scaled *= counts
    scaled += smoothing
    ham, spam = scaled
    both = spam + ham
    confidence = np.abs(spam - ham) / both
    # A young model spreads its trust over more tokens, and less of it over those that say spam.
    confidence **= 2 - 1.5 * youth
    log_ratios = np.log(spam / ham)
    if youth:
        confidence[spam > ham] *= 1 - 0.3 * youth
        # This makes up for the heavier smoothing.
        log_ratios *= 1 + 0.6 * youth
    votes = (log_ratios * confidence).take(places)

    # Each field of each message has two cells: for its unknown tokens, and for its known ones.
    shape = size, totals.shape[1], 2
    cells = (2 * fields + (both > 2 * smoothing)).take(places)
    cells += rows * (2 * shape[1])
    tallies, vote_sums, confidence_sums = (
        sums_by_cell(cells, terms, math.prod(shape)).reshape(shape)
        for terms in (1.0, votes, confidence.take(places))
    )
    unknown, known = tallies[..., 0], tallies[..., 1]
    divisors = confidence_sums[..., 1] + UNKNOWN_SHRINKAGE * unknown + SHRINKAGE
    return FieldScores(votes, divisors, vote_sums[..., 1] / divisors, unknown + known, known)


def weights(margins: Floats) -> Integers:
    """Weigh messages by how far toward their label they scored: easy ones barely count."""
    share = 0.5 - 0.5 * np.tanh((margins - HALF_WEIGHT_MARGIN) / (2 * MARGIN_SCALE))
    whole: Integers = np.rint(FULL_WEIGHT * share).astype(np.int64)
    return whole
