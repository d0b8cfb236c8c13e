"""Textbook Bernoulli naive Bayes (Manning, Raghavan and Schütze, 2008, section 13.3).

A message starts as if every token were absent, and each that is present corrects that sum.
"""

import math

import numpy as np

from spamfilter.bayes import multinomial
from spamfilter.bayes.counts import Counts, Evidence
from spamfilter.system.arrays import Floats


def token_terms(evidence: Evidence, counts: Counts, alpha: float = 1.0) -> Floats:
    """Return log P(present | class) - log P(absent | class), of shape (classes, entries)."""
    without = counts.messages[:, None] - evidence.counts
    terms: Floats = np.log((evidence.counts + alpha) / (without + alpha))
    return terms


def baseline(counts: Counts, alpha: float = 1.0) -> Floats:
    """Return each class's joint log likelihood of a message in which every token is absent."""
    absent = []
    for messages, spread in zip(counts.messages.tolist(), counts.spread, strict=True):
        # Tokens with the same count share one term, so this is no pass over the vocabulary.
        groups = [(0.0, counts.vocabulary_size - spread.total()), *spread.items()]
        absent.append(
            math.fsum(
                tokens * math.log1p(-(count + alpha) / (messages + 2 * alpha))
                for count, tokens in groups
            )
        )
    return multinomial.baseline(counts) + np.array(absent, np.float64)
