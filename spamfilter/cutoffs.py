"""The cut-offs in force, which depend on how much good mail the model has seen."""

import math
from collections.abc import Sequence

from spamfilter.config import Config

# With this many ham, the cut-off rises by one in log-odds for each factor of e by which spam
# outnumbers twice the ham. With more ham it rises less.
_HAM_PER_EXCESS = 100


def spam_cutoff(config: Config, messages: Sequence[float]) -> float:
    """Return the configured cut-off, raised while there is little ham and much more spam.

    Such a model knows too few kinds of good mail, and any new kind looks like spam to it.
    """
    ham, spam = messages
    if not 0 < 2 * ham < spam:
        return config.spam_cutoff
    extra_log_odds = _HAM_PER_EXCESS * math.log(spam / ham / 2) / ham
    return config.spam_cutoff / (
        config.spam_cutoff + (1 - config.spam_cutoff) * math.exp(-extra_log_odds)
    )
