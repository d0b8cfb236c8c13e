"""The cut-offs in force, which depend on how much good mail the model has seen."""

import math

from spamfilter.config import Config

# Much more would round the cut-off up to 1, which not even a correction can pass.
_MAX_CAUTION = 20.0


def cutoffs(config: Config, ham: float, spam: float) -> tuple[float, float]:
    """Return the ham and spam cut-offs for a model of so many messages.

    Without both classes, everything is unsure.
    """
    if not ham or not spam:
        return 0.0, 1.0
    if not (extra_log_odds := caution(ham, spam)):
        return config.ham_cutoff, config.spam_cutoff
    doubt = (1 - config.spam_cutoff) * math.exp(-extra_log_odds)
    return config.ham_cutoff, config.spam_cutoff / (config.spam_cutoff + doubt)


def caution(ham: float, spam: float) -> float:
    """Return the log-odds by which the spam cut-off is raised.

    A model with little ham and much spam knows few kinds of good mail, and a new kind looks like
    spam. The constants follow the highest scores of unseen ham on the public sets. The last term
    is for a handful of ham, which may be all of one kind.
    """
    excess = math.log(spam / min(ham + 5, ham / 2 + 25))
    return min(max(excess, 0) * (400 / (ham + 200) + (25 / ham) ** 2), _MAX_CAUTION)
