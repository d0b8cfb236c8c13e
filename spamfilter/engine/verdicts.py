"""From scores to verdicts."""

from collections.abc import Sequence

import numpy as np

from spamfilter.bayes.logistic import sigmoid
from spamfilter.config import Config
from spamfilter.engine.cutoffs import cutoffs
from spamfilter.engine.model import Model
from spamfilter.engine.reading import UNREADABLE
from spamfilter.features.vectors import Vectors
from spamfilter.message.fields import Fields
from spamfilter.results import VERDICTS, Result
from spamfilter.system.arrays import Floats, Integers

_MISSING = {
    (False, False): "untrained",
    (True, False): "no-spam-learned",
    (False, True): "no-ham-learned",
}


def decide(scores: Floats, ham_cutoff: float | Floats, spam_cutoff: float | Floats) -> Integers:
    """Return each score's place in VERDICTS."""
    probabilities = sigmoid(scores)
    # Strictly, so that a score of zero is never spam, and a cut-off of 1 means never.
    return (probabilities >= ham_cutoff).astype(np.int64) + (probabilities > spam_cutoff)


def judge(model: Model, batch: Sequence[Fields], vectors: Vectors, config: Config) -> list[Result]:
    ham, spam = model.messages.tolist()
    reason = _MISSING.get((bool(ham), bool(spam)))
    scores = model.score(vectors).scores
    verdicts = decide(scores, *cutoffs(config, ham, spam)).tolist()
    rows = zip(batch, verdicts, sigmoid(scores).tolist(), scores.tolist(), strict=True)
    return [
        Result.unscored("unreadable")
        if fields == UNREADABLE
        else Result(VERDICTS[verdict], probability, score, fields.subject, reason)
        for fields, verdict, probability, score in rows
    ]
