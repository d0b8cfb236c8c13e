"""The three classifiers, behind one interface. They keep nothing: a Model holds what is learned."""

from abc import ABC, abstractmethod
from functools import lru_cache
from types import ModuleType
from typing import NamedTuple

import numpy as np

from spamfilter.bayes import bernoulli, fielded, logistic, multinomial
from spamfilter.bayes.counts import Counts, Evidence
from spamfilter.engine import combiner
from spamfilter.engine.measures import OF_FIELDS, Survey, take_measures, trust
from spamfilter.errors import ConfigError
from spamfilter.features.fields import FIELDS
from spamfilter.features.tokens import field_of
from spamfilter.features.vectors import Vectors
from spamfilter.system.arrays import Floats, Integers

Tokenizers = tuple[tuple[int, int, int], ...]
"""For each version of the tokenizer, how many ham and spam it read."""


class Knowledge(NamedTuple):
    """What a model knows that bears on one batch."""

    counts: Floats
    """Shape (2, the batch's tokens)."""
    totals: Counts
    tokenizers: Tokenizers
    coefficients: Floats


class Scoring(NamedTuple):
    scores: Floats
    measures: Floats
    """Shape (messages, the classifier's measures)."""


class Classifier(ABC):
    name: str
    counts_repeats = False
    """A token counts once for each time that it occurs in a message."""
    counts_messages = False
    """A count is a number of messages, so no message can count twice."""
    is_calibrated = False
    """Its scores are true log-odds, by which a label can be doubted."""

    @abstractmethod
    def score(self, vectors: Vectors, known: Knowledge) -> Scoring: ...

    @abstractmethod
    def votes(self, vectors: Vectors, known: Knowledge) -> tuple[Floats, Floats]:
        """Return each entry's part of its message's score, and the part that no token gives."""

    def weigh(self, scoring: Scoring, classes: Integers, known: Knowledge) -> Integers:
        """Say how heavily to count messages that have just been scored."""
        return np.ones(len(classes), np.int64)

    def calibrate(self, ham: Floats, spam: Floats) -> Floats:
        """Return the combiner's coefficients, given each class's latest measures."""
        return combiner.PRIOR


class Fielded(Classifier):
    name = "fielded"
    is_calibrated = True

    def score(self, vectors: Vectors, known: Knowledge) -> Scoring:
        measures = take_measures(self._survey(vectors, known)[0])
        return Scoring(logistic.log_odds(measures, known.coefficients), measures)

    def votes(self, vectors: Vectors, known: Knowledge) -> tuple[Floats, Floats]:
        survey, fields, shares = self._survey(vectors, known)
        scales = survey.trust * shares / fields.divisors * known.coefficients[OF_FIELDS]
        votes = fields.votes * scales[vectors.rows, field_of(vectors.tokens).take(vectors.places)]
        others = take_measures(survey)
        others[:, OF_FIELDS] = 0
        return votes, logistic.log_odds(others, known.coefficients)

    def weigh(self, scoring: Scoring, classes: Integers, known: Knowledge) -> Integers:
        plain_scores = scoring.measures[:, OF_FIELDS].sum(axis=1)
        plain_scores /= trust(*known.totals.messages.tolist()) or 1
        return fielded.weights(plain_scores * (2 * classes - 1))

    def calibrate(self, ham: Floats, spam: Floats) -> Floats:
        return combiner.fit(ham, spam)

    def _survey(
        self, vectors: Vectors, known: Knowledge
    ) -> tuple[Survey, fielded.FieldScores, Floats]:
        """Also return the fields' scores, and each one's share in its message's plain score."""
        size, tokens, places, rows, _ = vectors
        ham, spam = known.totals.messages.tolist()
        totals = known.totals.field_totals
        fields = fielded.score_fields(
            known.counts, field_of(tokens), totals, places, rows, size, known.totals.messages
        )
        readiness, weights = _readiness(known.tokenizers)
        shares = (fields.sizes > 0) * weights
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 0.5)
        survey = Survey(
            field_scores=fields.scores * shares,
            tokens=np.maximum((fields.sizes * readiness).sum(axis=1), 1),
            known_tokens=(fields.known * readiness).sum(axis=1),
            ham=ham,
            spam=spam,
            trust=trust(ham, spam),
        )
        return survey, fields, shares


@lru_cache(maxsize=16)
def _readiness(tokenizers: Tokenizers) -> tuple[Floats, Floats]:
    """Return how far each field can be trusted, from 0 to 1, and its weight reduced by that.

    A field that is newer than the model has no say until both classes have been read with it.
    """

    def trust_since(version: int) -> float:
        rows = [row for row in tokenizers if row[0] >= version]
        return trust(sum(row[1] for row in rows), sum(row[2] for row in rows))

    whole = trust_since(1)
    since = {version: trust_since(version) for version in {field.since for field in FIELDS}}
    readiness = np.array([since[field.since] / whole if whole else 1.0 for field in FIELDS])
    return readiness, readiness * [field.weight for field in FIELDS]


class Textbook(Classifier):
    """It needs no measures: Bayes' rule gives the score."""

    formulas: ModuleType

    def score(self, vectors: Vectors, known: Knowledge) -> Scoring:
        votes, baselines = self.votes(vectors, known)
        scores = np.bincount(vectors.rows, votes, vectors.size) + baselines
        return Scoring(scores, np.empty((vectors.size, 0)))

    def votes(self, vectors: Vectors, known: Knowledge) -> tuple[Floats, Floats]:
        if not known.totals.messages.all():
            return np.zeros(len(vectors.rows)), np.zeros(vectors.size)
        counts = known.counts.take(vectors.places, axis=1)
        evidence = Evidence(vectors.size, vectors.rows, vectors.repeats, counts)
        ham_terms, spam_terms = self.formulas.token_terms(evidence, known.totals)
        ham, spam = self.formulas.baseline(known.totals)
        return (spam_terms - ham_terms) * counts.any(axis=0), np.full(vectors.size, spam - ham)


class Bernoulli(Textbook):
    name = "bernoulli"
    formulas = bernoulli
    counts_messages = True


class Multinomial(Textbook):
    name = "multinomial"
    formulas = multinomial
    counts_repeats = True


CLASSIFIERS = {each.name: each for each in (Fielded(), Bernoulli(), Multinomial())}


def find_classifier(name: str) -> Classifier:
    if name not in CLASSIFIERS:
        raise ConfigError(f"There is no classifier {name!r}. Choose from {', '.join(CLASSIFIERS)}.")
    return CLASSIFIERS[name]
