"""Turn a message's field scores, and a few other measures, into calibrated log-odds."""

import math
from collections.abc import Sequence

import numpy as np

from spamfilter.bayes import logistic
from spamfilter.features.fields import FIELD_NAMES, FIELDS
from spamfilter.system.arrays import Floats, Integers

MEASURE_NAMES = (*FIELD_NAMES, "balance", "unknown share", "size")
# The combiner is fitted on this many of each class's latest messages.
WINDOW = 1000

_FIELD_WEIGHTS = np.array([field.weight for field in FIELDS], float)

# Evidence is trusted in full once the rarer class has a few times this many messages. Until then
# the score leans on which class has been commoner.
_TRUST_MESSAGES = 8
_BASE_RATE_LEAN = 0.2
# A token is more often known to the commoner class, which tilts every score its way by about this
# much for each factor of e between the classes. The tilt fades as the rarer class grows.
_TILT = 0.1
_TILT_MESSAGES = 300

# The prior: log-odds are about 16 times the plain score. That slope can move as a whole, and each
# coefficient by itself, by these standard deviations. The last is the intercept's.
_PLAIN = np.array([1.0] * len(FIELD_NAMES) + [1, 0, 0, 0])
PRIOR: Floats = 16 * _PLAIN
_OWN_DEVIATIONS = np.array([2.0] * len(FIELD_NAMES) + [0.1, 1, 0.3, 0.4])
_COVARIANCE = np.outer(1.5 * _PLAIN, 1.5 * _PLAIN) + np.diag(_OWN_DEVIATIONS**2)


def field_shares(sizes: Integers) -> Floats:
    """Return each field's weight in a mean over the fields that its message has."""
    weights = (sizes > 0) * _FIELD_WEIGHTS
    shares: Floats = weights / np.maximum(weights.sum(axis=1, keepdims=True), 0.5)
    return shares


def trust(messages: Floats) -> float:
    return 1 - math.exp(-min(messages.tolist()) / _TRUST_MESSAGES)


def measure(weighted_scores: Floats, known: Integers, sizes: Integers, messages: Floats) -> Floats:
    """Return an array of shape (messages, measures), each zero where it has nothing to say."""
    ham, spam = messages.tolist()
    tokens = np.maximum(sizes.sum(axis=1), 1)
    measures = np.empty((len(sizes), len(MEASURE_NAMES)))
    measures[:, :-3] = weighted_scores
    measures[:, -3] = (
        -_TILT * math.log((spam + 1) / (ham + 1)) / (1 + min(ham, spam) / _TILT_MESSAGES)
    )
    # Centred on an ordinary message: 400 tokens, of which 70% are known.
    measures[:, -2] = 0.7 - known / tokens
    measures[:, -1] = np.log(tokens / 400)
    measures *= trust(messages)
    measures[:, -3] += (1 - trust(messages)) * _BASE_RATE_LEAN * (spam - ham) / (spam + ham + 2)
    return measures


def fit(ham: Floats, spam: Floats) -> Floats:
    """Fit on each class's measures, oldest first, each taken before its message was learned."""
    ham, spam = ham[-WINDOW:], spam[-WINDOW:]
    labels = np.repeat([0, 1], [len(ham), len(spam)])
    points = np.concatenate([ham, spam])
    # A message met before both classes were known has no field scores, and says nothing of them.
    scored = np.where(points[:, : len(FIELD_NAMES)].any(axis=1), 1.0, 0.0)
    return logistic.fit(points, labels, scored, PRIOR, np.linalg.inv(_COVARIANCE))


def pack_measures(measures: Floats) -> list[bytes]:
    return [row.tobytes() for row in measures.astype("<f4")]


def unpack_measures(packed: Sequence[bytes]) -> Floats:
    values = np.frombuffer(b"".join(packed), "<f4")
    return values.reshape(len(packed), len(MEASURE_NAMES)).astype(np.float64)
