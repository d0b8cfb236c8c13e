"""From scores to verdicts, and from a verdict back to its reasons."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from spamfilter.bayes.logistic import sigmoid
from spamfilter.config import Config
from spamfilter.engine.cutoffs import cutoffs
from spamfilter.engine.model import Model
from spamfilter.engine.reading import UNREADABLE
from spamfilter.features.fields import FIELD_NAMES
from spamfilter.features.spelling import spell_tokens
from spamfilter.features.tokens import field_of
from spamfilter.features.vectors import Vectors
from spamfilter.message.fields import Fields
from spamfilter.results import VERDICTS, Clue, Explanation, Result, Verdict
from spamfilter.system.arrays import Floats, Integers

Row = tuple[Verdict, float, float, str, str | None]
"""A Result as a plain tuple, which passes between processes several times faster."""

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


def judge(model: Model, batch: Sequence[Fields], vectors: Vectors, config: Config) -> list[Row]:
    ham, spam = model.messages.tolist()
    reason = _MISSING.get((bool(ham), bool(spam)))
    scores = model.score(vectors).scores
    verdicts = decide(scores, *cutoffs(config, ham, spam)).tolist()
    rows = zip(batch, verdicts, sigmoid(scores).tolist(), scores.tolist(), strict=True)
    return [
        Result.unscored("unreadable")
        if fields == UNREADABLE
        else (VERDICTS[verdict], probability, score, fields.subject, reason)
        for fields, verdict, probability, score in rows
    ]


def explain(
    model: Model, fields: Fields, vectors: Vectors, stemming: str | None, config: Config
) -> Explanation:
    result = Result(*judge(model, [fields], vectors, config)[0])
    if result.reason:
        return Explanation(result, result.score, {}, [])
    spellings = spell_tokens(fields, stemming)
    numbers, (votes, baselines) = field_of(vectors.tokens), model.votes(vectors)
    totals = np.bincount(numbers, votes, len(FIELD_NAMES)).astype(np.float64).tolist()
    shares = dict(zip(FIELD_NAMES, totals, strict=True))
    # The fragments of one word make one clue.
    merged: defaultdict[tuple[str, str], float] = defaultdict(float)
    for number, token, vote in zip(
        numbers.tolist(), vectors.tokens.tolist(), votes.tolist(), strict=True
    ):
        if vote:
            merged[FIELD_NAMES[number], spellings[token]] += vote
    clues = [Clue(field, text, log_odds) for (field, text), log_odds in merged.items() if log_odds]
    clues.sort(key=lambda clue: -abs(clue.log_odds))
    return Explanation(result, float(baselines[0]), shares, clues)
