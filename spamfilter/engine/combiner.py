"""Turn a message's field scores, and a few other measures, into calibrated log-odds."""

from collections.abc import Sequence

import numpy as np

from spamfilter.arrays import Floats
from spamfilter.bayes import logistic
from spamfilter.bayes.counts import Evidence
from spamfilter.features.tokens import FIELD_NAMES
from spamfilter.features.vectors import Vectors

MEASURE_NAMES = (*FIELD_NAMES, "unknown share", "size")
# The combiner is fitted on this many of each class's latest messages.
WINDOW = 1000

_FIELD_WEIGHTS = np.array([0.1, 0.1, 0.1, 0.1, 0.1, 0.3, 0.1, 0.1, 0.3, 0, 0])
PRIOR: Floats = np.append(6 * _FIELD_WEIGHTS, 0)
_PRECISION = np.eye(len(PRIOR))


def measure(field_scores: Floats, evidence: Evidence, vectors: Vectors) -> Floats:
    """Return an array of shape (messages, measures)."""
    tokens = np.maximum(vectors.bounds[1:] - vectors.bounds[:-1], 1)
    unknown = 1 - np.bincount(evidence.rows, minlength=evidence.size) / tokens
    return np.column_stack([field_scores, unknown, np.log(tokens) - 5])


def plain_score(measures: Floats) -> Floats:
    """Return the weighted mean of the field scores, which needs no fitting."""
    scores: Floats = (measures * _FIELD_WEIGHTS).sum(axis=1)
    return scores


def fit(ham: Floats, spam: Floats) -> Floats:
    """Fit on each class's measures, oldest first, each taken before its message was learned."""
    ham, spam = ham[-WINDOW:], spam[-WINDOW:]
    labels = np.repeat([0, 1], [len(ham), len(spam)])
    points = np.concatenate([ham, spam])
    return logistic.fit(points, labels, np.ones(len(points)), PRIOR, _PRECISION)


def pack_measures(measures: Floats) -> list[bytes]:
    return [row.tobytes() for row in measures.astype("<f4")]


def unpack_measures(packed: Sequence[bytes]) -> Floats:
    values = np.frombuffer(b"".join(packed), "<f4")
    return values.reshape(len(packed), len(MEASURE_NAMES)).astype(np.float64)
