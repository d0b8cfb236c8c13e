"""The cut-offs in force, which depend on how much good mail the model has seen."""

import math

from spamfilter.config import Config

# With this many ham, the cut-off rises by one in log-odds for each factor of e by which spam
# outnumbers twice the ham. With more ham it rises less.
_HAM_PER_EXCESS = 100


def cutoffs(config: Config, ham: float, spam: float) -> tuple[float, float]:
    """Return the ham and spam cut-offs for a model of so many messages.

    Without both classes, everything is unsure. With little ham and much more spam, the spam
    cut-off is raised: such a model knows few kinds of good mail, and a new kind looks like spam.
    """
    if not ham or not spam:
        return 0.0, 1.0
    if spam <= 2 * ham:
        return config.ham_cutoff, config.spam_cutoff
    extra_log_odds = _HAM_PER_EXCESS * math.log(spam / ham / 2) / ham
    doubt = (1 - config.spam_cutoff) * math.exp(-extra_log_odds)
    return config.ham_cutoff, config.spam_cutoff / (config.spam_cutoff + doubt)
