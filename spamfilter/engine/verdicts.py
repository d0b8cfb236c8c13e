"""From scores to verdicts, and from a verdict back to its reasons."""

from collections.abc import Sequence

import numpy as np

from spamfilter.arrays import Floats, Integers
from spamfilter.bayes.logistic import sigmoid
from spamfilter.config import Config
from spamfilter.engine.model import Model
from spamfilter.engine.reading import UNREADABLE
from spamfilter.features.tokens import FIELD_NAMES, spell_tokens
from spamfilter.features.vectors import Vectors
from spamfilter.message.fields import Fields
from spamfilter.results import VERDICTS, Clue, Explanation, Result


def decide(scores: Floats, config: Config) -> Integers:
    """Return each score's place in VERDICTS."""
    probabilities = sigmoid(scores)
    # Strictly, so that a score of zero is never spam, and a cut-off of 1 means never.
    return (probabilities >= config.ham_cutoff).astype(np.int64) + (
        probabilities > config.spam_cutoff
    )


def judge(model: Model, batch: Sequence[Fields], vectors: Vectors, config: Config) -> list[Result]:
    if not model.is_trained:
        ham, spam = model.counts.messages
        reason = "no-spam-learned" if ham else "no-ham-learned" if spam else "untrained"
        return [Result.unscored(reason, fields.subject) for fields in batch]
    scores = model.score(vectors).scores
    rows = zip(
        batch,
        decide(scores, config).tolist(),
        sigmoid(scores).tolist(),
        scores.tolist(),
        strict=True,
    )
    return [
        Result.unscored("unreadable")
        if fields is UNREADABLE
        else Result(VERDICTS[verdict], probability, score, fields.subject)
        for fields, verdict, probability, score in rows
    ]


def explain(
    model: Model, fields: Fields, vectors: Vectors, stemming: str | None, config: Config
) -> Explanation:
    (result,) = judge(model, [fields], vectors, config)
    if result.reason:
        return Explanation(result, 0.0, {}, [])
    scoring = model.score(vectors)
    spellings = spell_tokens(fields, stemming)
    clues = [
        Clue(FIELD_NAMES[field], spellings[token], log_odds)
        for field, token, log_odds in zip(
            scoring.evidence.fields.tolist(),
            vectors.tokens[scoring.evidence.places].tolist(),
            model.token_log_odds(scoring).tolist(),
            strict=True,
        )
    ]
    shares = dict.fromkeys(FIELD_NAMES, 0.0)
    for clue in clues:
        shares[clue.field] += clue.log_odds
    clues.sort(key=lambda clue: -abs(clue.log_odds))
    return Explanation(result, result.score - sum(shares.values()), shares, clues)
