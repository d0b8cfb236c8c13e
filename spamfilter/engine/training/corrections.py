"""Make sure that a message with a firm label no longer gets the wrong verdict."""

from collections.abc import Sequence

import numpy as np

from spamfilter.bayes.logistic import sigmoid
from spamfilter.engine.model import classes_of
from spamfilter.engine.training.doubts import STRONG
from spamfilter.engine.training.pending import Pending, in_chunks
from spamfilter.engine.training.trainer import Trainer
from spamfilter.system.arrays import Floats, Mask

_CORRECTED_LOG_ODDS = 2.0


def enforce(
    trainer: Trainer, messages: Sequence[Pending], first_scores: Floats, ham_cutoff: float
) -> Mask:
    """Record the corrections that overrule the model, and return which they are.

    It was sure of the other label when it first met them, or has not come round since.
    """
    model = trainer.model
    overrules = np.zeros(len(messages), bool)
    is_firm = np.array([each.standing == "firm" for each in messages]) & model.is_trained
    is_earlier = np.array([each.overrules for each in messages])
    # In a rebuild the earlier ones come first, because a new one may be answering them.
    for group in (is_earlier, is_firm & ~is_earlier):
        for places, chunk in in_chunks(messages, group.nonzero()[0]):
            vectors, classes = trainer.vectors(chunk), classes_of(each.label for each in chunk)
            signs = 2 * classes - 1
            was_sure = signs * model.overrule(vectors, first_scores[places]) < -STRONG
            was_sure |= signs * first_scores[places] < -STRONG
            scores = model.score(vectors).scores
            is_wrong = signs * scores < _CORRECTED_LOG_ODDS
            is_wrong |= (classes == 1) & (sigmoid(scores) < ham_cutoff)
            overrules[places] = is_earlier[places] | was_sure | is_wrong
            model.overrulings.count(vectors, classes, overrules[places].astype(np.int64))
    return overrules
