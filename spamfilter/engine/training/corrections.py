"""Make sure that a message with a firm label gets that label as its verdict."""

from collections.abc import Sequence

import numpy as np

from spamfilter.config import Config
from spamfilter.engine.cutoffs import cutoffs
from spamfilter.engine.model import classes_of
from spamfilter.engine.training.doubts import STRONG
from spamfilter.engine.training.pending import Pending, in_chunks
from spamfilter.engine.training.trainer import Trainer
from spamfilter.engine.verdicts import decide
from spamfilter.results import VERDICTS
from spamfilter.system.arrays import Floats, Mask


def enforce(
    trainer: Trainer, messages: Sequence[Pending], first_scores: Floats, config: Config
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
            verdicts = decide(model.score(vectors).scores, *cutoffs(config, *model.messages))
            is_wrong = verdicts != [VERDICTS.index(each.label) for each in chunk]
            overrules[places] = is_earlier[places] | was_sure | is_wrong
            model.overrulings.count(vectors, classes, overrules[places].astype(np.int64))
    return overrules
