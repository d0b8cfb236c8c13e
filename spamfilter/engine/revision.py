"""One atomic change to a stored model: the counts and the ledger move together."""

import os
from collections.abc import Sequence

import numpy as np

from spamfilter.arrays import Floats
from spamfilter.bayes.fielded import FULL_WEIGHT
from spamfilter.bayes.logistic import sigmoid
from spamfilter.config import Config
from spamfilter.engine import combiner
from spamfilter.engine.lessons import Lesson, Spool, growing_chunks, interleave
from spamfilter.engine.shards import StoredModel
from spamfilter.features.vectors import Vectors, unpack
from spamfilter.store.base import Change, Entry, Store

_CHUNK = 256
# A corrected message is counted twice as heavily, again and again, until it scores this far toward
# its label. The limit keeps counts within their 32 bits.
_CORRECTED_LOG_ODDS = 2.0
MAX_WEIGHT = 1 << 14


class Revision:
    """Use inside `store.writing()`. Nothing is stored until `commit`."""

    def __init__(self, store: Store, spool: Spool, config: Config) -> None:
        self._store = store
        self._spool = spool
        self._ham_cutoff = config.ham_cutoff
        self._stored = StoredModel(store)
        self._stored.load(np.empty(0, np.uint64))
        self.header = self._stored.header
        self.corrections: set[bytes] = set()
        """The messages that must get the right verdict once they are learned."""
        self._removed: dict[bytes, None] = {}
        self._added: dict[bytes, tuple[Lesson, int, bytes]] = {}

    @property
    def messages(self) -> int:
        return int(self._stored.model.counts.messages.sum())

    def rebuild(self, classifier: str | None = None) -> None:
        """Learn every message again from an empty model, with the two classes interleaved."""
        stored = self._store.oldest(sum(self.header.messages))
        kept = self._store.entries([each for each in stored if each not in self._removed])
        full_weight = FULL_WEIGHT if self._stored.model.is_fielded else 1
        lessons = []
        for entry in kept:
            lessons += self._spool.keep([(entry.identity, entry.label, 0, entry.vector)])
            if entry.weight > full_weight:
                self.corrections.add(entry.identity)
        lessons += [lesson for lesson, _, _ in self._added.values()]
        self._removed, self._added = dict.fromkeys(stored), {}
        self._stored.start_over(classifier or self._stored.model.classifier)
        self.learn(interleave(lessons))

    def unlearn(self, identities: Sequence[bytes]) -> int:
        """Take out those messages that are in the ledger, and say how many there were."""
        before = len(self._removed)
        for start in range(0, len(identities), _CHUNK):
            entries = list(self._store.entries(identities[start : start + _CHUNK]))
            self._count(
                unpack([entry.vector for entry in entries]),
                [entry.label for entry in entries],
                [-entry.weight for entry in entries],
                messages=-1,
            )
            self._removed.update(dict.fromkeys(entry.identity for entry in entries))
        return len(self._removed) - before

    def expire(self, count: int) -> None:
        """Take out the oldest messages."""
        oldest = self._store.oldest(count + len(self._removed))
        self.unlearn([identity for identity in oldest if identity not in self._removed][:count])

    def learn(self, lessons: list[Lesson]) -> None:
        for chunk in growing_chunks(lessons, self.messages):
            vectors = self._vectors(chunk)
            labels = [lesson.label for lesson in chunk]
            scoring = self._stored.model.score(vectors)
            weights = self._stored.model.weigh(scoring, np.array(labels)).tolist()
            self._count(vectors, labels, weights, messages=1)
            measures = combiner.pack_measures(scoring.measures)
            for added in zip(chunk, weights, measures, strict=True):
                self._added[added[0].identity] = added

    def commit(self, stemming: str | None) -> None:
        """Store the change, having made sure that the corrections now get the right verdict."""
        if self._stored.model.is_fielded:
            # Weights that were chosen with one class missing mean nothing beside both. So the
            # result is the same whether ham and spam are trained together or one after the other.
            was_trained, is_all_new = all(self.header.messages), len(self._added) == self.messages
            if was_trained != self._stored.model.is_trained and not is_all_new:
                self.rebuild()
            self._stored.model.coefficients = combiner.fit(*map(self._recent_measures, (0, 1)))
        # Bernoulli's counts are numbers of messages, so none can count twice.
        if self._stored.model.is_trained and self._stored.model.classifier != "bernoulli":
            corrections = [
                each for each, _, _ in self._added.values() if each.identity in self.corrections
            ]
            # All are scored each time, since forcing one can undo another.
            while self._reinforce(corrections):
                pass
        header, shards = self._stored.dump()
        header = header._replace(model_id=header.model_id or os.urandom(8).hex(), stemming=stemming)
        added = (
            Entry(lesson.identity, lesson.label, weight, measures, self._spool.vector(lesson))
            for lesson, weight, measures in self._added.values()
        )
        self._store.commit(Change(header, shards, list(self._removed), added))

    def _reinforce(self, lessons: Sequence[Lesson]) -> bool:
        """Double the weight of those that still score wrongly, and say whether any grew."""
        grew = False
        for start in range(0, len(lessons), _CHUNK):
            chunk = lessons[start : start + _CHUNK]
            vectors = self._vectors(chunk)
            labels = [lesson.label for lesson in chunk]
            scores = self._stored.model.score(vectors).scores
            are_right = np.where(
                labels,
                (scores >= _CORRECTED_LOG_ODDS) & (sigmoid(scores) >= self._ham_cutoff),
                scores <= -_CORRECTED_LOG_ODDS,
            )
            extras = []
            for lesson, is_right in zip(chunk, are_right.tolist(), strict=True):
                _, weight, measures = self._added[lesson.identity]
                extras.append(0 if is_right else min(max(weight, 1), MAX_WEIGHT - weight))
                self._added[lesson.identity] = lesson, weight + extras[-1], measures
            self._count(vectors, labels, extras, messages=0)
            grew |= any(extras)
        return grew

    def _recent_measures(self, label: int) -> Floats:
        packed = [each for lesson, _, each in self._added.values() if lesson.label == label]
        if len(packed) < combiner.WINDOW:
            stored = self._store.recent_measures(label, combiner.WINDOW + len(self._removed))
            packed[:0] = [each for identity, each in stored if identity not in self._removed]
        return combiner.unpack_measures(packed[-combiner.WINDOW :])

    def _vectors(self, lessons: Sequence[Lesson]) -> Vectors:
        vectors = unpack([self._spool.vector(lesson) for lesson in lessons])
        self._stored.load_more(vectors.tokens)
        return vectors

    def _count(
        self, vectors: Vectors, labels: list[int], weights: list[int], messages: int
    ) -> None:
        self._stored.load_more(vectors.tokens)
        self._stored.touch(
            self._stored.model.add(vectors, np.array(labels, int), np.array(weights, int), messages)
        )
