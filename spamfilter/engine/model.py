"""A model in memory: vectors go in, and scores come out."""

from typing import NamedTuple

import numpy as np

from spamfilter.bayes import bernoulli, fielded, logistic, multinomial
from spamfilter.bayes.counts import Counts, Evidence
from spamfilter.engine import combiner
from spamfilter.errors import ConfigError
from spamfilter.features.fields import FIELD_NAMES
from spamfilter.features.tokens import field_of
from spamfilter.features.vectors import Vectors
from spamfilter.features.vocabulary import Vocabulary
from spamfilter.system.arrays import Floats, Integers, Tokens

_TEXTBOOK = {"bernoulli": bernoulli, "multinomial": multinomial}
CLASSIFIERS = ("fielded", *_TEXTBOOK)


class Scoring(NamedTuple):
    """A batch's scores, and what they were made of."""

    columns: Integers
    """Where the vocabulary had each token."""
    scores: Floats
    terms: Floats
    """One for each entry of the vectors; zero for an unknown token."""
    measures: Floats
    """Shape (messages, measures). This and the rest are empty for the textbook classifiers."""
    plain_scores: Floats
    """The weighted mean of the field scores."""
    scales: Floats
    """Shape (messages, fields): what turns a term into a part of its field's measure."""


def check_classifier(name: str) -> None:
    if name not in CLASSIFIERS:
        raise ConfigError(f"There is no classifier {name!r}. Choose from {', '.join(CLASSIFIERS)}.")


class Model:
    def __init__(self, classifier: str = "fielded") -> None:
        check_classifier(classifier)
        self.classifier = classifier
        self.vocabulary = Vocabulary()
        self.counts = Counts(2, len(FIELD_NAMES), whole=True, with_spread=classifier == "bernoulli")
        self.coefficients = combiner.PRIOR

    @property
    def is_fielded(self) -> bool:
        return self.classifier == "fielded"

    @property
    def is_trained(self) -> bool:
        return bool(self.counts.messages.all())

    def score(self, vectors: Vectors) -> Scoring:
        """Score a batch. Until both classes have been learned, no token counts."""
        columns = self.vocabulary.find(vectors.tokens)
        counts = self.counts.of(columns) if self.is_trained else np.zeros((2, len(columns)))
        score = self._score_fielded if self.is_fielded else self._score_textbook
        return score(vectors, columns, counts)

    def _score_fielded(self, vectors: Vectors, columns: Integers, counts: Floats) -> Scoring:
        size, tokens, places, rows, _ = vectors
        totals = self.counts.field_totals
        fields = fielded.score_fields(counts, field_of(tokens), totals, places, rows, size)
        shares = combiner.field_shares(fields.sizes)
        weighted = fields.scores * shares
        messages = self.counts.messages
        measures = combiner.measure(weighted, fields.known.sum(axis=1), fields.sizes, messages)
        scores = logistic.log_odds(measures, self.coefficients)
        scales = combiner.trust(messages) * shares / fields.divisors
        return Scoring(columns, scores, fields.votes, measures, weighted.sum(axis=1), scales)

    def _score_textbook(self, vectors: Vectors, columns: Integers, counts: Floats) -> Scoring:
        counts = counts.take(vectors.places, axis=1)
        evidence = Evidence(vectors.size, vectors.rows, vectors.repeats, counts)
        terms, baseline = np.zeros(len(evidence.rows)), 0.0
        if self.is_trained:
            textbook = _TEXTBOOK[self.classifier]
            ham_terms, spam_terms = textbook.token_terms(evidence, self.counts)
            ham, spam = textbook.baseline(self.counts)
            terms, baseline = (spam_terms - ham_terms) * evidence.counts.any(axis=0), spam - ham
        empty = np.empty((evidence.size, 0))
        return Scoring(columns, evidence.total(terms) + baseline, terms, empty, empty, empty)

    def token_log_odds(self, vectors: Vectors) -> Floats:
        """Return each entry's part of its message's score."""
        scoring = self.score(vectors)
        if not self.is_fielded:
            return scoring.terms
        rows, fields = vectors.rows, field_of(vectors.tokens).take(vectors.places)
        log_odds: Floats = scoring.terms * scoring.scales[rows, fields] * self.coefficients[fields]
        return log_odds

    def learn(
        self, vectors: Vectors, labels: Integers, scoring: Scoring
    ) -> tuple[Integers, Tokens]:
        """Count in a batch that has just been scored. Return its weights and the tokens counted."""
        weights: Integers = np.ones(len(labels), np.int64)
        if self.is_fielded:
            weights = fielded.weights(scoring.plain_scores * (2 * labels - 1))
        return weights, self.add(vectors, labels, weights, found=scoring.columns)

    def add(
        self,
        vectors: Vectors,
        labels: Integers,
        weights: Integers,
        messages: int = 1,
        found: Integers | None = None,
    ) -> Tokens:
        """Count a batch in, and return the tokens counted.

        Negative weights with `messages=-1` take it out again, exactly.
        """
        self.counts.messages += messages * np.bincount(labels, minlength=2)
        if not weights.any():
            return vectors.tokens[:0]
        amounts = weights.astype(np.float64).take(vectors.rows)
        if self.classifier == "multinomial":
            amounts *= vectors.repeats
        width = len(vectors.tokens)
        cells = (labels * width).take(vectors.rows)
        cells += vectors.places
        sums = np.bincount(cells, amounts, 2 * width).astype(np.float64, copy=False).reshape(2, -1)
        counted = (sums[0].astype(bool) | sums[1].astype(bool)).nonzero()[0]
        tokens: Tokens = vectors.tokens.take(counted)
        columns = self.vocabulary.add(tokens, None if found is None else found.take(counted))
        self.counts.reserve(self.vocabulary.width)
        self.counts.add(columns, field_of(tokens), sums.take(counted, axis=1))
        return tokens
