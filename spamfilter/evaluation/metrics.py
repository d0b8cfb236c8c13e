"""How good a run of scores is, given the labels."""

import math
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.logistic import sigmoid
from spamfilter.system.arrays import Floats, Integers

_CALIBRATION_BINS = 10
_Z_95 = 1.959964


class Figures(NamedTuple):
    """Names that end in `percent` are from 0 to 100, and whole numbers count messages."""

    ham: int
    spam: int
    roca_error_percent: float
    """(1-ROCA)%: the share of ham and spam pairs that are ranked the wrong way round."""
    roca_error_low_percent: float
    roca_error_high_percent: float
    ham_lost: int
    ham_unsure: int
    spam_caught: int
    spam_unsure: int
    spam_missed: int
    spam_missed_at_strict_percent: float
    """With the one cut-off that loses at most 0.1% of the ham."""
    calibration_error: float


class Reliability(NamedTuple):
    """One entry for each band of probability that holds any messages."""

    messages: Integers
    claimed: Floats
    observed: Floats


def summarize(labels: Integers, scores: Floats, verdicts: Integers) -> Figures:
    """Measure the scores and verdicts of both classes."""
    ham, spam = np.sort(scores[labels == 0]), np.sort(scores[labels == 1])
    error, low, high = _ranking_error(ham, spam)
    counts = np.bincount(3 * labels + verdicts, minlength=6).tolist()
    _, ham_unsure, ham_lost, spam_missed, spam_unsure, spam_caught = counts
    bands = reliability(labels, scores)
    return Figures(
        ham=len(ham),
        spam=len(spam),
        roca_error_percent=100 * error,
        roca_error_low_percent=100 * low,
        roca_error_high_percent=100 * high,
        ham_lost=ham_lost,
        ham_unsure=ham_unsure,
        spam_caught=spam_caught,
        spam_unsure=spam_unsure,
        spam_missed=spam_missed,
        spam_missed_at_strict_percent=100 * float(np.mean(spam <= ham[-1 - len(ham) // 1000])),
        calibration_error=float(bands.messages @ abs(bands.claimed - bands.observed)) / len(labels),
    )


def reliability(labels: Integers, scores: Floats) -> Reliability:
    """Set the probability of spam that was claimed beside the share that was observed."""
    probabilities = sigmoid(scores)
    bands = np.minimum(probabilities * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.int64)
    _, bands, messages = np.unique(bands, return_inverse=True, return_counts=True)
    return Reliability(
        messages,
        np.bincount(bands, probabilities) / messages,
        np.bincount(bands, labels) / messages,
    )


def unseen_rate(trials: int) -> float:
    """Return the highest rate, at 95% confidence, of something not seen in that many trials."""
    return 1 - math.pow(0.05, 1 / trials)


def _ranking_error(ham: Floats, spam: Floats) -> tuple[float, float, float]:
    """Return 1-ROCA of sorted scores, and its 95% interval.

    The variance is that of DeLong, DeLong and Clarke-Pearson (1988). The interval is taken on
    the logit scale, which keeps it above zero.
    """
    ham_errors, spam_errors = _share_below(spam, ham), 1 - _share_below(ham, spam)
    error = float(ham_errors.mean())
    fewest = min(len(ham), len(spam))
    if fewest == 1:
        return error, 0.0, 1.0
    # With no pair wrong, or none right, the variance is zero and says nothing.
    if error == 0:
        return error, 0.0, unseen_rate(fewest)
    if error == 1:
        return error, 1 - unseen_rate(fewest), 1.0
    variance = ham_errors.var(ddof=1) / len(ham) + spam_errors.var(ddof=1) / len(spam)
    reach = _Z_95 * math.sqrt(variance) / (error * (1 - error))
    low, high = sigmoid(math.log(error / (1 - error)) + np.array([-reach, reach])).tolist()
    return error, low, high


def _share_below(ordered: Floats, values: Floats) -> Floats:
    """Return the share of `ordered` that is below each value, with ties counting half."""
    below = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    shares: Floats = below / (2 * len(ordered))
    return shares
