"""Make sure that a message with a firm label no longer gets the wrong verdict."""

from collections.abc import Sequence

import numpy as np

from spamfilter.bayes.logistic import sigmoid
from spamfilter.engine.model import classes_of
from spamfilter.engine.training.pending import Pending, in_chunks
from spamfilter.engine.training.trainer import Trainer
from spamfilter.system.arrays import Integers

_CORRECTED_LOG_ODDS = 2.0
# Near-copies with opposite labels would outbid each other for ever, and drown all other mail.
MAX_CORRECTION_WEIGHT = 1024


def enforce(
    trainer: Trainer, messages: Sequence[Pending], weights: Integers, ham_cutoff: float
) -> None:
    """Raise each one's weight by half, in place, until it scores well toward its label."""
    if not trainer.model.is_trained or trainer.model.classifier.counts_messages:
        return
    firm = np.flatnonzero([each.standing == "firm" for each in messages])
    # All are scored each time, since forcing one can undo another.
    while True:
        extras = np.zeros_like(weights)
        for places, chunk in in_chunks(messages, firm):
            scores = trainer.scores(chunk)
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
