import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import roc_auc_score, roc_curve

from spamfilter.evaluation.metrics import summarize

# Few values, so that there are many ties.
SCORES = st.lists(st.integers(-8, 8), min_size=1, max_size=40)


def figures(ham, spam):
    labels = np.repeat([0, 1], [len(ham), len(spam)])
    scores = np.r_[ham, spam].astype(float)
    return summarize(labels, scores, np.sign(scores).astype(int) + 1)


@given(SCORES, SCORES)
def test_the_ranking_error_is_scikit_learns_and_lies_in_its_interval(ham, spam):
    found = figures(ham, spam)
    area = roc_auc_score([0] * len(ham) + [1] * len(spam), ham + spam)
    assert found.roca_error_percent == pytest.approx(100 * (1 - area))
    assert 0 <= found.roca_error_low_percent <= found.roca_error_percent + 1e-9
    assert found.roca_error_percent - 1e-9 <= found.roca_error_high_percent <= 100


def test_the_interval_holds_the_truth_about_95_times_in_100():
    chance, truth = np.random.default_rng(0), 100 * norm.cdf(-2.5 / np.sqrt(2))
    runs = [figures(chance.normal(size=400), chance.normal(2.5, size=150)) for _ in range(500)]
    held = [each.roca_error_low_percent < truth < each.roca_error_high_percent for each in runs]
    assert 0.92 < np.mean(held) < 0.98


def test_a_perfect_ranking_of_little_mail_is_not_called_certain():
    assert figures([-1] * 100, [1] * 30).roca_error_high_percent == pytest.approx(9.5, abs=0.1)


def test_verdicts_are_counted_by_class():
    found = figures([-5, -5, -5, 0, 0, 5], [-5, 0, 5, 5])
    assert (found.ham, found.ham_unsure, found.ham_lost) == (6, 2, 1)
    assert (found.spam_missed, found.spam_unsure, found.spam_caught) == (1, 1, 2)


@pytest.mark.parametrize("size", [10, 999, 1000, 4500])
def test_spam_missed_at_a_strict_cutoff_is_read_from_the_roc_curve(size):
    chance = np.random.default_rng(size)
    ham, spam = chance.normal(size=size).round(1), chance.normal(3, size=300).round(1)
    lost, caught, _ = roc_curve([0] * size + [1] * 300, np.r_[ham, spam], drop_intermediate=False)
    expected = 100 - 100 * caught[lost <= 0.001].max()
    assert figures(ham, spam).spam_missed_at_strict_percent == pytest.approx(expected)


def test_calibration_error_tells_honest_probabilities_from_bold_ones():
    chance = np.random.default_rng(0)
    scores = chance.normal(0, 2, 50_000)
    is_spam = chance.random(len(scores)) < expit(scores)
    assert figures(scores[~is_spam], scores[is_spam]).calibration_error < 0.01
    assert figures(9 * scores[~is_spam], 9 * scores[is_spam]).calibration_error > 0.15
    assert figures([0, 0, 0], [0]).calibration_error == pytest.approx(0.25)
