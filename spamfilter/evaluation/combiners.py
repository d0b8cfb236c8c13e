"""The candidates for turning a message's measures into log-odds, tried on one replay."""

import numpy as np

from spamfilter.arrays import Floats
from spamfilter.bayes import gaussian, logistic
from spamfilter.engine import combiner
from spamfilter.evaluation.replay import Replay, recent_measures, stretches

GAUSSIAN_COMBINERS = {
    "Gaussian NB": gaussian.diagonal,
    "LDA": gaussian.shared,
    "QDA": gaussian.separate,
}
# Each starts as the line that the logistic combiner starts from. That prior counts as this many
# messages of each class, lying this far in log-odds toward their label.
_PRIOR_STRENGTH = 20.0
_PRIOR_MARGIN = 4.0


def fit_gaussians(
    ham: Floats, spam: Floats, constraint: gaussian.Constraint, line: Floats
) -> gaussian.Gaussians:
    classes = np.repeat([0, 1], [len(ham), len(spam)])
    prior = gaussian.linear_prior(line, _PRIOR_MARGIN)
    return gaussian.fit(np.concatenate([ham, spam]), classes, constraint, prior, _PRIOR_STRENGTH)


def compare_combiners(run: Replay) -> dict[str, Floats]:
    """Return each combiner's scores for a fielded replay. All are fitted at the same moments."""
    scores = {name: np.zeros(len(run.scores)) for name in GAUSSIAN_COMBINERS}
    for stretch in stretches(len(run.scores)):
        ham, spam = recent_measures(run, stretch.start)
        for name, constraint in GAUSSIAN_COMBINERS.items():
            model = fit_gaussians(ham, spam, constraint, combiner.PRIOR)
            scores[name][stretch] = gaussian.log_odds(run.measures[stretch], model)
    scores["fixed weights"] = logistic.log_odds(run.measures, combiner.PRIOR)
    return {
        name: np.where(run.scored, each, 0.0)
        for name, each in {"logistic": run.scores, **scores}.items()
    }
