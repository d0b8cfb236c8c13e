"""Gaussian naive Bayes, LDA and QDA: one normal distribution a class, and Bayes' rule.

They differ only in the covariance (Hastie, Tibshirani and Friedman, 2009, section 4.3).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from spamfilter.system.arrays import Floats, Integers


class Gaussians(NamedTuple):
    shares: Floats
    """Each of the two classes' probability before a point is seen."""
    means: Floats
    """Shape (2, dimensions)."""
    covariances: Floats
    """Shape (2, dimensions, dimensions)."""


Constraint = Callable[[Gaussians], Floats]


def diagonal(model: Gaussians) -> Floats:
    """Gaussian naive Bayes: within a class, the dimensions are independent."""
    return model.covariances * np.eye(model.means.shape[1])


def shared(model: Gaussians) -> Floats:
    """Linear discriminant analysis: both classes have the same covariance."""
    return np.stack([np.average(model.covariances, axis=0, weights=model.shares)] * 2)


def separate(model: Gaussians) -> Floats:
    """Quadratic discriminant analysis: each class has its own."""
    return model.covariances


def fit(
    points: Floats, classes: Integers, constraint: Constraint, prior: Gaussians, strength: float
) -> Gaussians:
    """Blend the maximum-likelihood estimate with a prior that counts as `strength` points a class.

    Both classes take the blend that the smaller one earns. Otherwise a dimension that never varies
    would look narrower in the larger class, and count as evidence for it.
    """
    groups = [points[classes == label] for label in (0, 1)]
    fewest = min(map(len, groups))
    if not fewest:
        return prior
    seen = Gaussians(
        np.array([len(group) / len(points) for group in groups]),
        np.stack([group.mean(axis=0) for group in groups]),
        np.stack([np.atleast_2d(np.cov(group.T, bias=True)) for group in groups]),
    )
    trust = fewest / (fewest + strength)
    blend = Gaussians(*(trust * a + (1 - trust) * b for a, b in zip(seen, prior, strict=True)))
    return blend._replace(covariances=constraint(blend))


def log_odds(points: Floats, model: Gaussians) -> Floats:
    """Return log P(class 1 | point) - log P(class 0 | point)."""
    joint = []
    for share, mean, covariance in zip(*model, strict=True):
        root = np.linalg.cholesky(covariance)
        distances = (solve_triangular(root, (points - mean).T, lower=True) ** 2).sum(axis=0)
        joint.append(np.log(share) - np.log(root.diagonal()).sum() - distances / 2)
    odds: Floats = joint[1] - joint[0]
    return odds


def linear_prior(coefficients: Floats, margin: float) -> Gaussians:
    """Return two round Gaussians whose log-odds are the given line, its intercept last.

    Their means lie where the log-odds are `-margin` and `margin`.
    """
    slopes, intercept = coefficients[:-1], coefficients[-1]
    unit = slopes / (slopes @ slopes)
    means = np.outer([-margin - intercept, margin - intercept], unit)
    covariance = np.eye(len(slopes)) * 2 * margin / (slopes @ slopes)
    return Gaussians(np.array([0.5, 0.5]), means, np.stack([covariance] * 2))
