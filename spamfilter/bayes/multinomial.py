"""Textbook multinomial naive Bayes (Manning, Raghavan and Schütze, 2008, section 13.2)."""

import numpy as np

from spamfilter.bayes.counts import Counts, Evidence
from spamfilter.system.arrays import Floats


def token_terms(evidence: Evidence, counts: Counts, alpha: float = 1.0) -> Floats:
    """Return repeats times log P(token | class), of shape (classes, entries)."""
    totals = counts.field_totals.sum(axis=1, keepdims=True) + alpha * counts.vocabulary_size
    terms: Floats = evidence.repeats * np.log((evidence.counts + alpha) / totals)
    return terms


def baseline(counts: Counts, alpha: float = 1.0) -> Floats:
    """Return each class's joint log likelihood of a message with no tokens: its log prior."""
    with np.errstate(divide="ignore"):
        log_priors: Floats = np.log(counts.messages / counts.messages.sum())
    return log_priors
