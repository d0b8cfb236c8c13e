"""Fit the coefficients that turn a message's measures into calibrated log-odds."""

import numpy as np

from spamfilter.bayes import logistic
from spamfilter.engine.measures import MEASURES, OF_FIELDS, PLAIN_SLOPE
from spamfilter.features.fields import FIELDS
from spamfilter.system.arrays import Floats

# The combiner is fitted on this many of each class's latest messages.
WINDOW = 1000

_WRONG_SHARE = 0.005
_FIELD_DEVIATION = 2.0
_INTERCEPT_DEVIATION = 0.4
# Besides each coefficient by itself, the whole slope may move by this share.
_SLOPE_DEVIATION = 1.5 / PLAIN_SLOPE

PRIOR: Floats = np.array([PLAIN_SLOPE] * len(FIELDS) + [each.prior for each in MEASURES] + [0])
_DEVIATIONS = np.array(
    [_FIELD_DEVIATION] * len(FIELDS)
    + [each.deviation for each in MEASURES]
    + [_INTERCEPT_DEVIATION]
)
_COVARIANCE = np.outer(PRIOR, PRIOR) * _SLOPE_DEVIATION**2 + np.diag(_DEVIATIONS**2)


def fit(ham: Floats, spam: Floats) -> Floats:
    """Fit on each class's latest measures, each taken before its message was learned."""
    classes = np.repeat([0, 1], [len(ham), len(spam)])
    points = np.concatenate([ham, spam])
    # A message met before both classes were known has no field scores, and says nothing of them.
    scored = points[:, OF_FIELDS].any(axis=1)
    precision = np.linalg.inv(_COVARIANCE)
    return logistic.fit_tolerantly(points[scored], classes[scored], PRIOR, precision, _WRONG_SHARE)
