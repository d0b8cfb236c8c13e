"""A model in memory: vectors go in, and scores come out."""

from typing import NamedTuple

import numpy as np

from spamfilter.arrays import Floats, Integers, Tokens
from spamfilter.bayes import bernoulli, fielded, logistic, multinomial
from spamfilter.bayes.counts import Counts, Evidence
from spamfilter.engine import combiner
from spamfilter.errors import ConfigError
from spamfilter.features.tokens import FIELD_NAMES
from spamfilter.features.vectors import Vectors, field_of
from spamfilter.features.vocabulary import Vocabulary

_TEXTBOOK = {"bernoulli": bernoulli, "multinomial": multinomial}
CLASSIFIERS = ("fielded", *_TEXTBOOK)


class Scoring(NamedTuple):
    """A batch's scores, and what they were made of."""

    scores: Floats
    measures: Floats
    """Shape (messages, measures): what the combiner sees. The textbook classifiers have none."""
    evidence: Evidence
    terms: Floats
    """One for each entry of the evidence, before its field's coefficient is applied."""


class Model:
    def __init__(self, classifier: str = "fielded") -> None:
        if classifier not in CLASSIFIERS:
            known = ", ".join(CLASSIFIERS)
            raise ConfigError(f"There is no classifier {classifier!r}. Choose from {known}.")
        self.classifier = classifier
        self.vocabulary = Vocabulary()
        self.counts = Counts(2, len(FIELD_NAMES), with_spread=classifier == "bernoulli")
        self.coefficients = combiner.PRIOR

    @property
    def is_fielded(self) -> bool:
        return self.classifier == "fielded"

    @property
    def is_trained(self) -> bool:
        return bool(self.counts.messages.all())

    def score(self, vectors: Vectors) -> Scoring:
        """Score a batch. Until both classes have been learned, every score is zero."""
        columns = self.vocabulary.find(vectors.tokens)
        if not self.is_trained:
            columns[:] = 0
        fields = field_of(vectors.tokens)
        evidence = self.counts.evidence(
            vectors.size, vectors.rows(), columns, fields, vectors.repeats
        )
        if self.is_fielded:
            terms = fielded.token_shares(evidence, self.counts)
            field_scores = fielded.field_scores(evidence, self.counts, terms)
            measures = combiner.measure(field_scores, evidence, vectors)
            scores = logistic.log_odds(measures, self.coefficients)
            return Scoring(scores if self.is_trained else 0 * scores, measures, evidence, terms)
        textbook = _TEXTBOOK[self.classifier]
        ham_terms, spam_terms = textbook.token_terms(evidence, self.counts)
        ham, spam = textbook.baseline(self.counts) if self.is_trained else (0.0, 0.0)
        terms = spam_terms - ham_terms
        scores = evidence.total(terms) + (spam - ham)
        return Scoring(scores, np.empty((vectors.size, 0)), evidence, terms)

    def token_log_odds(self, scoring: Scoring) -> Floats:
        """Return each known token's part of its message's score."""
        if self.is_fielded:
            return scoring.terms * self.coefficients[scoring.evidence.fields]
        return scoring.terms

    def weigh(self, scoring: Scoring, labels: Integers) -> Integers:
        """Choose how much each message counts, from how it scored before it was learned."""
        if self.is_fielded:
            return fielded.weights(combiner.plain_score(scoring.measures) * (2 * labels - 1))
        return np.ones(len(labels), np.int64)

    def add(
        self, vectors: Vectors, labels: Integers, weights: Integers, messages: int = 1
    ) -> Tokens:
        """Count a batch in, and return the tokens counted.

        Negative weights with `messages=-1` take it out again, exactly.
        """
        self.counts.messages += messages * np.bincount(labels, minlength=2)
        rows = vectors.rows()
        counted = weights.astype(bool)[rows].nonzero()[0]
        rows, tokens = rows[counted], vectors.tokens[counted]
        if not len(tokens):
            return tokens
        amounts = weights.astype(np.float64)[rows]
        if self.classifier == "multinomial":
            amounts *= vectors.repeats[counted]
        columns = self.vocabulary.add(tokens)
        self.counts.reserve(self.vocabulary.width)
        self.counts.add(columns, field_of(tokens), labels[rows], amounts)
        return tokens
