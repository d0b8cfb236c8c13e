"""Our logistic regression against scikit-learn's."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from spamfilter.bayes import logistic


@pytest.mark.parametrize("noise", [2.0, 0.0], ids=["overlapping", "separable"])
@pytest.mark.parametrize("strength", [0.01, 1.0, 50.0])
def test_the_fit_matches(strength, noise):
    chance = np.random.default_rng(1)
    points, weights = chance.normal(size=(300, 4)), chance.uniform(0.2, 3, 300)
    classes = (points @ [2, -1, 0, 0.5] + 0.7 + noise * chance.normal(size=300) > 0).astype(int)
    # scikit-learn puts no prior on the intercept.
    precision = np.diag([strength] * 4 + [0])
    ours = logistic.fit(points, classes, weights, np.zeros(5), precision)
    theirs = LogisticRegression(C=1 / strength, solver="newton-cholesky", tol=1e-12)
    theirs.fit(points, classes, weights)
    assert ours == pytest.approx([*theirs.coef_[0], *theirs.intercept_], abs=1e-3)
    assert logistic.log_odds(points, ours) == pytest.approx(
        theirs.decision_function(points), abs=1e-2
    )


def test_without_points_the_prior_stands():
    mean = np.array([1.0, -2.0, 0.5])
    fitted = logistic.fit(np.empty((0, 2)), np.empty(0, int), np.empty(0), mean, np.eye(3))
    assert fitted.tolist() == mean.tolist()


def test_a_prior_far_on_the_wrong_side_is_overcome():
    points, classes = np.array([[-5.0], [5.0]] * 50), np.array([0, 1] * 50)
    fitted = logistic.fit(points, classes, np.ones(100), np.array([-40.0, 0]), np.eye(2))
    assert ((logistic.log_odds(points, fitted) > 0) == classes).all()


def test_the_sigmoid_holds_at_the_extremes():
    scores = np.array([-1e5, -700, -30, 0, 1e-9, 30, 1e5])
    with np.errstate(over="raise", invalid="raise"):
        assert logistic.sigmoid(scores) == pytest.approx(expit(scores), rel=1e-12, abs=0)
