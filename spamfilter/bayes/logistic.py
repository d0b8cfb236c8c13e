"""Logistic regression with a Gaussian prior, fitted by Newton's method."""

import math

import numpy as np

from spamfilter.system.arrays import Floats, Integers

_MAX_STEPS = 50
_TOLERANCE = 1e-8
_REWEIGHTINGS = 3


def sigmoid(log_odds: Floats) -> Floats:
    probabilities: Floats = np.exp(-np.logaddexp(0, -log_odds))
    return probabilities


def log_odds(points: Floats, coefficients: Floats) -> Floats:
    """Apply coefficients whose last is the intercept."""
    # A matrix product rounds differently in a batch than for one row.
    scores: Floats = (points * coefficients[:-1]).sum(axis=1) + coefficients[-1]
    return scores


def fit(
    points: Floats,
    classes: Integers,
    weights: Floats,
    mean: Floats,
    precision: Floats,
    start: Floats | None = None,
) -> Floats:
    """Return the most probable coefficients, given the prior's mean and precision matrix."""
    signs = 2.0 * classes - 1
    signed = np.column_stack([points, np.ones(len(points))]) * signs[:, None]

    def loss(coefficients: Floats) -> float:
        drift = coefficients - mean
        misfit = weights @ np.logaddexp(0, -signed @ coefficients)
        return float(misfit + drift @ precision @ drift / 2)

    coefficients = mean if start is None else start
    lowest = loss(coefficients)
    for _ in range(_MAX_STEPS):
        errors = sigmoid(-signed @ coefficients)
        gradient = precision @ (coefficients - mean) - (weights * errors) @ signed
        hessian = precision + (signed.T * (weights * errors * (1 - errors))) @ signed
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < _TOLERANCE:
            break
        # A full step can overshoot when the start is far off.
        while (reached := loss(coefficients - step)) > lowest:
            step /= 2
        coefficients, lowest = coefficients - step, reached
    return coefficients


def fit_tolerantly(
    points: Floats, classes: Integers, mean: Floats, precision: Floats, wrong_share: float
) -> Floats:
    """Like `fit`, where any class may be wrong with that probability.

    By expectation-maximisation: each point is weighted by the chance that its class is right.
    Otherwise a few points far on the wrong side flatten the slope for all.
    """
    coefficients = mean
    odds_of_right = math.log((1 - wrong_share) / wrong_share)
    for _ in range(_REWEIGHTINGS):
        right = sigmoid((2 * classes - 1) * log_odds(points, coefficients) + odds_of_right)
        coefficients = fit(points, classes, right, mean, precision, start=coefficients)
    return coefficients
