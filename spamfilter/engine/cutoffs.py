"""The cut-offs in force, which depend on how much good mail the model has seen."""

import math

from spamfilter.config import Config

# Spam is in excess once it outnumbers the ham, or outnumbers half the ham by this many.
_SPARE_SPAM = 25


def cutoffs(config: Config, ham: float, spam: float) -> tuple[float, float]:
    """Return the ham and spam cut-offs for a model of so many messages.

    Without both classes, everything is unsure. With little ham and much spam, the spam
    cut-off is raised: such a model knows few kinds of good mail, and a new kind looks like spam.
    """
    if not ham or not spam:
        return 0.0, 1.0
    excess = math.log(spam / min(ham, ham / 2 + _SPARE_SPAM))
    if excess <= 0:
        return config.ham_cutoff, config.spam_cutoff
    # This follows the highest scores of unseen ham. A few ham may be all of one kind.
    extra_log_odds = excess * (400 / (ham + 200) + 40 / ham)
    doubt = (1 - config.spam_cutoff) * math.exp(-extra_log_odds)
    return config.ham_cutoff, config.spam_cutoff / (config.spam_cutoff + doubt)
