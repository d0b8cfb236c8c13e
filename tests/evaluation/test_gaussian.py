import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from spamfilter.bayes import gaussian, logistic

LINE = np.array([1.0, 0.5, 2.0, 0.0, -0.3])
PRIOR = gaussian.linear_prior(LINE, 4.0)
CONSTRAINTS = [gaussian.diagonal, gaussian.shared, gaussian.separate]


def clouds(seed, sizes):
    chance = np.random.default_rng(seed)
    groups = [
        chance.normal(size=(size, 4)) @ (np.eye(4) + 0.2 * chance.normal(size=(4, 4))) + label
        for label, size in enumerate(sizes)
    ]
    return np.concatenate(groups), np.repeat([0, 1], sizes)


@pytest.mark.parametrize(
    ("constraint", "oracle"),
    [
        (gaussian.diagonal, GaussianNB(var_smoothing=0)),
        (gaussian.shared, LinearDiscriminantAnalysis(solver="lsqr")),
        (gaussian.separate, QuadraticDiscriminantAnalysis(tol=1e-12)),
    ],
)
@given(seed=st.integers(0, 1000), sizes=st.tuples(st.integers(20, 90), st.integers(20, 90)))
def test_without_a_prior_it_is_scikit_learn(constraint, oracle, seed, sizes):
    points, classes = clouds(seed, sizes)
    fresh, _ = clouds(seed + 1, (5, 5))
    model = gaussian.fit(points, classes, constraint, PRIOR, strength=0)
    oracle.fit(points, classes)
    if constraint is gaussian.diagonal:
        expected = np.diff(oracle.predict_joint_log_proba(fresh)).ravel()
    else:
        expected = oracle.decision_function(fresh)
    assert gaussian.log_odds(fresh, model) == pytest.approx(expected, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize("sizes", [(0, 0), (30, 0), (0, 1)])
def test_until_both_classes_are_seen_it_is_the_prior_line(constraint, sizes):
    model = gaussian.fit(*clouds(0, sizes), constraint, PRIOR, strength=20)
    fresh, _ = clouds(1, (5, 5))
    assert gaussian.log_odds(fresh, model) == pytest.approx(logistic.log_odds(fresh, LINE))


@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_one_odd_example_does_not_overturn_the_prior(constraint):
    points = np.array([[1.0, 1, 1, 0], [-1, -1, -1, 0]])
    model = gaussian.fit(points, np.array([0, 1]), constraint, PRIOR, strength=20)
    assert np.sign(gaussian.log_odds(points, model)).tolist() == [1, -1]


@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_a_constant_measure_is_no_evidence_however_lopsided_the_classes(constraint):
    points, classes = clouds(0, (2000, 40))
    # An empty field, which the prior trusts, and a constant that it ignores.
    padded = np.column_stack([points, np.zeros(len(points)), np.full(len(points), 3.0)])
    means = np.column_stack([PRIOR.means, [-1, 1], [0, 0]])
    wider = PRIOR._replace(
        means=means, covariances=np.stack([np.eye(6) * PRIOR.covariances[0, 0, 0]] * 2)
    )
    plain = gaussian.log_odds(points, gaussian.fit(points, classes, constraint, PRIOR, 20))
    model = gaussian.fit(padded, classes, constraint, wider, 20)
    assert gaussian.log_odds(padded, model) == pytest.approx(plain)
