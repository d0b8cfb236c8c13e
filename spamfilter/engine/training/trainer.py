"""Weigh messages into a model in memory. Training and replay both go through here."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.fielded import FULL_WEIGHT
from spamfilter.engine.combiner import WINDOW
from spamfilter.engine.measures import MEASURE_NAMES
from spamfilter.engine.model import Model, classes_of
from spamfilter.engine.training import doubts
from spamfilter.engine.training.pending import Pending, growing_chunks, in_chunks, vectors_of
from spamfilter.features.vectors import Vectors
from spamfilter.store.entries import Entry
from spamfilter.system.arrays import Floats, Integers, Mask
from spamfilter.system.spool import Spool

# A message that weighs less agreed with the model even before it was learned.
_SUSPECT_WEIGHT = 3 * FULL_WEIGHT // 8
# Misfiled mail shields other misfiled mail and skews every weight. So if this share of the mail
# was counted in full and is then doubted, all is weighed again with that held back.
_UNSETTLED_SHARE = 0.003
_MAX_PASSES = 4
# While it is weighed, mail that looks wrong counts about as much as an easy message does. Misfiled
# mail is then outnumbered by its like, but many messages of a new kind still vouch for each other.
_HELD_CONTRADICTION = 4
_HELD_WEIGHT = FULL_WEIGHT // 32
# A person's first word against a strong score is often a slip.
_LIGHT_WEIGHT = FULL_WEIGHT // 16


class Weighing(NamedTuple):
    """How each message scored just before it was learned, and how it was counted."""

    scores: Floats
    measures: Floats
    weights: Integers
    doubted: Mask
    """These have no weight."""


def is_fair_sample(message: Pending | Entry) -> bool:
    """People correct what the filter got wrong, so their lessons would skew the calibration."""
    return message.standing == "assumed" and not message.teacher


def _holding_back(weights: Integers, held_back: Mask) -> Integers:
    return np.where(held_back, np.minimum(weights, _HELD_WEIGHT), weights)


class Trainer:
    def __init__(self, model: Model, spool: Spool) -> None:
        self.model = model
        self._spool = spool
        none = np.empty((0, len(MEASURE_NAMES)))
        # For each class, blocks of measures in the order of learning.
        self._recent = [none], [none]
        self.records: dict[str, Floats] = {}
        """For a teacher, the contradictions of their latest lessons."""

    def learn(self, messages: Sequence[Pending]) -> Weighing:
        """Count messages in, in this order, all but those whose labels are doubted."""
        classes = classes_of(each.label for each in messages)
        held_back = np.zeros(len(messages), bool)
        for passes in range(1, _MAX_PASSES + 1):
            scores, measures, weights, held_back = self._weigh(messages, classes, held_back)
            counted = _holding_back(weights, held_back)
            doubted = self._doubt(messages, classes, weights, counted)
            unsettled = np.count_nonzero(doubted & ~held_back)
            if unsettled <= max(_UNSETTLED_SHARE * len(messages), 1) or passes == _MAX_PASSES:
                break
            self.unlearn(messages, counted)
            held_back = doubted
        weights *= ~doubted
        self.add_weight(messages, weights - counted)
        if self.model.classifier.is_calibrated:
            is_fair = np.array(list(map(is_fair_sample, messages)), bool) & ~doubted
            self.remember(measures[is_fair], classes[is_fair])
        return Weighing(scores, measures, weights, doubted)

    def unlearn(self, messages: Sequence[Pending], weights: Integers) -> None:
        self.model.count_messages([(each.label, each.tokenizer) for each in messages], -1)
        self.add_weight(messages, -weights)

    def add_weight(self, messages: Sequence[Pending], extras: Integers) -> None:
        for places, chunk in in_chunks(messages, extras.nonzero()[0]):
            classes = classes_of(each.label for each in chunk)
            self.model.count_tokens(self.vectors(chunk), classes, extras[places])

    def vectors(self, messages: Sequence[Pending]) -> Vectors:
        return vectors_of(messages, self._spool)

    def remember(self, measures: Floats, classes: Integers) -> None:
        """Take note of learned messages, for the next calibration."""
        for number, blocks in enumerate(self._recent):
            blocks.append(measures[(classes == number).nonzero()[0][-WINDOW:]])

    def calibrate(self) -> None:
        """Fit the combiner on each class's latest messages."""
        for blocks in self._recent:
            blocks[:] = [np.concatenate(blocks, dtype=np.float64)[-WINDOW:]]
        ham, spam = (blocks[0] for blocks in self._recent)
        self.model.coefficients = self.model.classifier.calibrate(ham, spam)

    def _weigh(
        self, messages: Sequence[Pending], all_classes: Integers, doubted: Mask
    ) -> tuple[Floats, Floats, Integers, Mask]:
        """Score each chunk, then count it in. The last thing returned is what was held back.

        That is whatever is doubted so far, or looks so wrong that it might shield others like it.
        """
        model, classifier = self.model, self.model.classifier
        is_firm = np.array([each.standing == "firm" for each in messages])
        light_above = np.array(list(map(self._light_above, messages)))
        done = []
        for places in growing_chunks(len(messages), int(model.messages.sum())):
            vectors, classes = self.vectors(messages[places]), all_classes[places]
            columns = model.vocabulary.find(vectors.tokens)
            known = model.knowledge(vectors.tokens, columns)
            scoring = classifier.score(vectors, known)
            weights = classifier.weigh(scoring, classes, known)
            is_light = (1 - 2 * classes) * scoring.scores > light_above[places]
            if is_light.any():
                is_light &= ~(is_firm[places] & model.overrulings.are_repeats(vectors, classes))
            np.minimum(weights, _LIGHT_WEIGHT, out=weights, where=is_light)
            against = doubts.contradictions(scoring.scores, classes, model.messages)
            is_held = (against > _HELD_CONTRADICTION) & ~is_firm[places] & classifier.is_calibrated
            held_back = doubted[places] | is_held
            model.count_messages([(each.label, each.tokenizer) for each in messages[places]])
            model.count_tokens(vectors, classes, _holding_back(weights, held_back), columns)
            # The ledger keeps measures in single precision.
            done.append((scoring.scores, scoring.measures.astype(np.float32), weights, held_back))
        scores, measures, weights, held_back = map(np.concatenate, zip(*done, strict=True))
        return scores, measures, weights, held_back

    def _light_above(self, message: Pending) -> float:
        """Say from what score toward the other label a message counts lightly."""
        if message.teacher:
            # It takes several users to turn the site's model against its own opinion.
            return 0
        # A user's own model is theirs to bend as they please.
        is_correction = message.standing == "firm" and not self.model.site
        return doubts.STRONG if is_correction else math.inf

    def _doubt(
        self, messages: Sequence[Pending], classes: Integers, weights: Integers, counted: Integers
    ) -> Mask:
        teachers = np.array([each.teacher for each in messages], object)
        is_assumed = np.array([each.standing != "firm" for each in messages])
        suspects = (is_assumed & ((weights >= _SUSPECT_WEIGHT) | (teachers != ""))).nonzero()[0]
        doubted = np.zeros(len(messages), bool)
        if not (len(suspects) and self.model.classifier.is_calibrated and self.model.is_trained):
            return doubted
        held = self.model.messages
        against = np.zeros(len(messages))
        for places, chunk in in_chunks(messages, suspects):
            vectors = self.vectors(chunk)
            scores = self.model.score_unlearned(vectors, classes[places], counted[places])
            against[places] = doubts.contradictions(scores, classes[places], held)
        for teacher in set(teachers[suspects]):
            theirs = teachers == teacher
            if teacher:
                earlier = self.records.get(teacher, np.empty(0))
                doubted[theirs] = doubts.doubt_teacher(against[theirs], earlier)
            else:
                doubted[theirs] = doubts.doubt_folders(against[theirs], classes[theirs], held)
        return doubted
