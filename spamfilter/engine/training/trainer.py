"""Weigh messages into a model in memory. Training and replay both go through here."""

from typing import NamedTuple

import numpy as np

from spamfilter.engine.combiner import WINDOW
from spamfilter.engine.measures import MEASURE_NAMES
from spamfilter.engine.model import Model, classes_of
from spamfilter.features.vectors import Vectors
from spamfilter.results import Label
from spamfilter.system.arrays import Floats, Integers


class Weighing(NamedTuple):
    """How each message of a batch scored just before it was learned, and how it was counted."""

    scores: Floats
    measures: Floats
    weights: Integers


class Trainer:
    def __init__(self, model: Model) -> None:
        self.model = model
        none = np.empty((0, len(MEASURE_NAMES)))
        # For each class, blocks of measures in the order of learning.
        self._recent: tuple[list[Floats], list[Floats]] = [none], [none]

    def remember(self, measures: Floats, classes: Integers) -> None:
        """Take note of learned messages, for the next calibration."""
        # As the ledger keeps them.
        measures = measures.astype(np.float32)
        for number, blocks in enumerate(self._recent):
            blocks.append(measures[classes == number])

    def learn(self, vectors: Vectors, messages: list[tuple[Label, int]]) -> Weighing:
        """Score a batch, then count it in. Each message is its label and its tokenizer."""
        model, classes = self.model, classes_of(label for label, _ in messages)
        columns = model.vocabulary.find(vectors.tokens)
        known = model.knowledge(columns)
        scoring = model.classifier.score(vectors, known)
        weights = model.classifier.weigh(scoring, classes, known)
        model.count_messages(messages)
        model.count_tokens(vectors, classes, weights, columns)
        if scoring.measures.size:
            self.remember(scoring.measures, classes)
        return Weighing(*scoring, weights)

    def unlearn(
        self, vectors: Vectors, messages: list[tuple[Label, int]], weights: Integers
    ) -> None:
        self.model.count_messages(messages, -1)
        self.model.count_tokens(vectors, classes_of(label for label, _ in messages), -weights)

    def calibrate(self) -> None:
        """Fit the combiner on each class's latest messages."""
        for blocks in self._recent:
            blocks[:] = [np.concatenate(blocks)[-WINDOW:]]
        ham, spam = (blocks[0].astype(np.float64) for blocks in self._recent)
        self.model.coefficients = self.model.classifier.calibrate(ham, spam)
