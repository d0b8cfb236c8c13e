"""Make sure that a message with a firm label no longer gets the wrong verdict."""

from collections.abc import Sequence

import numpy as np

from spamfilter.bayes.logistic import sigmoid
from spamfilter.engine.model import classes_of
from spamfilter.engine.training.doubts import STRONG
from spamfilter.engine.training.pending import Pending, in_chunks
from spamfilter.engine.training.trainer import Trainer, Weighing
from spamfilter.system.arrays import Integers, Mask

_CORRECTED_LOG_ODDS = 2.0
# Near-copies with opposite labels would outbid each other for ever, and drown all other mail.
MAX_CORRECTION_WEIGHT = 1024


def enforce(
    trainer: Trainer, messages: Sequence[Pending], weighing: Weighing, ham_cutoff: float
) -> Mask:
    """Raise the firm ones' weights in place, and mark those that overrule a sure verdict."""
    model = trainer.model
    firm = np.flatnonzero([each.standing == "firm" for each in messages])
    overrules = np.zeros(len(messages), bool)
    if model.site:
        # Earlier corrections come first, because a new one may be answering them.
        is_earlier = np.array([messages[place].overruled for place in firm.tolist()], np.bool_)
        for group in (firm[is_earlier], firm[~is_earlier]):
            for places, chunk in in_chunks(messages, group):
                vectors, classes = trainer.vectors(chunk), classes_of(each.label for each in chunk)
                against = (1 - 2 * classes) * [weighing.scores[places], model.taste(vectors)]
                overrules[places] = chunk[0].overruled | (against > STRONG).any(axis=0)
                model.tastes.count(vectors, classes, overrules[places].astype(np.int64))
    if model.is_trained and not model.classifier.counts_messages:
        _raise_weights(trainer, messages, firm, weighing.weights, ham_cutoff)
    return overrules


def _raise_weights(
    trainer: Trainer,
    messages: Sequence[Pending],
    firm: Integers,
    weights: Integers,
    ham_cutoff: float,
) -> None:
    """Add half to each one's weight, until it scores well toward its label."""
    # All are scored each time, since forcing one can undo another.
    while True:
        extras = np.zeros_like(weights)
        for places, chunk in in_chunks(messages, firm):
            scores = trainer.model.score(trainer.vectors(chunk)).scores
            are_right = np.where(
                classes_of(each.label for each in chunk),
                (scores >= _CORRECTED_LOG_ODDS) & (sigmoid(scores) >= ham_cutoff),
                scores <= -_CORRECTED_LOG_ODDS,
            )
            room = MAX_CORRECTION_WEIGHT - weights[places]
            extras[places] = ~are_right * np.minimum(weights[places] // 2 + 1, room)
        if not extras.any():
            return
        trainer.add_weight(messages, extras)
        weights += extras
