"""From scores to verdicts, and from a verdict back to its reasons."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from spamfilter.arrays import Floats, Integers
from spamfilter.bayes.logistic import sigmoid
from spamfilter.config import Config
from spamfilter.cutoffs import spam_cutoff
from spamfilter.engine.model import Model
from spamfilter.engine.reading import UNREADABLE
from spamfilter.features.tokens import FIELD_NAMES, spell_tokens
from spamfilter.features.vectors import Vectors
from spamfilter.message.fields import Fields
from spamfilter.results import VERDICTS, Clue, Explanation, Result

_MISSING = {
    (False, False): "untrained",
    (True, False): "no-spam-learned",
    (False, True): "no-ham-learned",
}


def decide(scores: Floats, config: Config) -> Integers:
    """Return each score's place in VERDICTS."""
    probabilities = sigmoid(scores)
    # Strictly, so that a score of zero is never spam, and a cut-off of 1 means never.
    is_spam = probabilities > config.spam_cutoff
    return (probabilities >= config.ham_cutoff).astype(np.int64) + is_spam


def judge(model: Model, batch: Sequence[Fields], vectors: Vectors, config: Config) -> list[Result]:
    ham, spam = model.counts.messages.tolist()
    reason = _MISSING.get((bool(ham), bool(spam)))
    scores = model.score(vectors).scores
    verdicts = decide(
        scores,
        config._replace(ham_cutoff=0, spam_cutoff=1)
        if reason
        else config._replace(spam_cutoff=spam_cutoff(config, (ham, spam))),
    ).tolist()
    rows = zip(batch, verdicts, sigmoid(scores).tolist(), scores.tolist(), strict=True)
    return [
        Result.unscored("unreadable")
        if fields is UNREADABLE
        else Result(VERDICTS[verdict], probability, score, fields.subject, reason)
        for fields, verdict, probability, score in rows
    ]


def explain(
    model: Model, fields: Fields, vectors: Vectors, stemming: str | None, config: Config
) -> Explanation:
    (result,) = judge(model, [fields], vectors, config)
    if result.reason:
        return Explanation(result, result.score, {}, [])
    scoring = model.score(vectors)
    spellings = spell_tokens(fields, stemming)
    shares = dict.fromkeys(FIELD_NAMES, 0.0)
    # The fragments of one word make one clue.
    merged: defaultdict[tuple[str, str], float] = defaultdict(float)
    for field, token, log_odds in zip(
        scoring.evidence.fields.tolist(),
        vectors.tokens[scoring.evidence.places].tolist(),
        model.token_log_odds(scoring).tolist(),
        strict=True,
    ):
        shares[FIELD_NAMES[field]] += log_odds
        merged[FIELD_NAMES[field], spellings[token]] += log_odds
    clues = [Clue(field, text, log_odds) for (field, text), log_odds in merged.items()]
    clues.sort(key=lambda clue: -abs(clue.log_odds))
    return Explanation(result, result.score - sum(shares.values()), shares, clues)
