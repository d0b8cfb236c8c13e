"""The candidates for turning a message's measures into log-odds, tried on one replay."""

import numpy as np

from spamfilter.bayes import gaussian, logistic
from spamfilter.engine import combiner
from spamfilter.evaluation.replay import Replay, recent_measures, stretches
from spamfilter.system.arrays import Floats

GAUSSIAN_COMBINERS = {
    "Gaussian NB": gaussian.diagonal,
    "LDA": gaussian.shared,
    "QDA": gaussian.separate,
}
# Each starts as the line that the logistic combiner starts from. That prior counts as this many
# messages of each class, lying this far in log-odds toward their label.
_PRIOR_STRENGTH = 100.0
_PRIOR_MARGIN = 16.0


def _fit(ham: Floats, spam: Floats, constraint: gaussian.Constraint) -> gaussian.Gaussians:
    classes = np.repeat([0, 1], [len(ham), len(spam)])
    prior = gaussian.linear_prior(combiner.PRIOR, _PRIOR_MARGIN)
    return gaussian.fit(np.concatenate([ham, spam]), classes, constraint, prior, _PRIOR_STRENGTH)


def compare_combiners(run: Replay) -> dict[str, Floats]:
    """Return each combiner's scores for a fielded replay. All are fitted at the same moments."""
    scores = {name: np.zeros(len(run.scores)) for name in GAUSSIAN_COMBINERS}
    # A message met before both classes were known says nothing of the field scores.
    informative = run._replace(learned=run.learned & run.scored)
    for stretch in stretches(len(run.scores)):
        ham, spam = recent_measures(informative, stretch.start)
        for name, constraint in GAUSSIAN_COMBINERS.items():
            model = _fit(ham, spam, constraint)
            scores[name][stretch] = gaussian.log_odds(run.measures[stretch], model)
    scores["fixed weights"] = logistic.log_odds(run.measures, combiner.PRIOR)
    return {"logistic": run.scores, **scores}
