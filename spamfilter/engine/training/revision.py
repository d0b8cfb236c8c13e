"""One atomic change to a stored model: the counts and the ledger move together."""

import os
from collections.abc import Iterator, Sequence

import numpy as np

from spamfilter.bayes.fielded import FULL_WEIGHT
from spamfilter.bayes.logistic import sigmoid
from spamfilter.config import Config
from spamfilter.engine.combiner import WINDOW, fit, pack_measures, unpack_measures
from spamfilter.engine.shards import StoredModel
from spamfilter.engine.training.lessons import Lesson, Spool, growing_chunks, interleave
from spamfilter.features.packing import unpack
from spamfilter.features.vectors import Vectors
from spamfilter.store.base import Change, Entry, Snapshot, Store, parts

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
        self._lessons: list[Lesson] = []

    @property
    def messages(self) -> int:
        """How many the model holds, without those still to be learned."""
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
        self._removed, self._lessons = dict.fromkeys(stored), interleave(lessons + self._lessons)
        self._stored.start_over(classifier or self._stored.model.classifier)

    def unlearn(self, identities: Sequence[bytes]) -> int:
        """Take out those messages that are in the ledger, and say how many there were."""
        before = len(self._removed)
        for some in parts(identities, _CHUNK):
            entries = list(self._store.entries(some))
            vectors = unpack([entry.vector for entry in entries])
            self._stored.load_more(vectors.tokens)
            self._count(
                vectors,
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
        """Add these messages, in this order. They are weighed while the commit is written."""
        self._lessons += lessons

    def commit(self, stemming: str | None) -> None:
        """Store the change, having made sure that the corrections now get the right verdict."""
        model = self._stored.model
        labels = np.array([lesson.label for lesson in self._lessons], int)
        will_be_trained = (model.counts.messages + np.bincount(labels, minlength=2)).all()
        # Weights that were chosen with one class missing mean nothing beside both. So the result is
        # the same whether ham and spam are trained together or one after the other.
        if model.is_fielded and self.messages and all(self.header.messages) != will_be_trained:
            self.rebuild()
        if len(self._lessons) > _CHUNK:
            self._stored.load_more(None)
        else:
            self._stored.load_more(self._vectors(self._lessons).tokens)

        def outcome() -> Snapshot:
            header, shards = self._stored.dump()
            model_id = header.model_id or os.urandom(8).hex()
            return Snapshot(header._replace(model_id=model_id, stemming=stemming), shards)

        entries = self._entries([self._stored_measures(label) for label in (0, 1)])
        self._store.commit(Change(list(self._removed), entries, outcome))

    def _entries(self, recent: list[list[bytes]]) -> Iterator[Entry]:
        """Weigh and count the lessons, and yield each one's entry as soon as it is final."""
        model = self._stored.model
        # A correction's weight is settled last.
        held: dict[Lesson, tuple[int, bytes]] = {}
        for chunk in growing_chunks(self._lessons, self.messages):
            packed = list(map(self._spool.vector, chunk))
            vectors, labels = unpack(packed), np.array([lesson.label for lesson in chunk])
            scoring = model.score(vectors)
            weights, counted = model.learn(vectors, labels, scoring)
            self._stored.touch(counted)
            measured = pack_measures(scoring.measures)
            weighed = zip(chunk, weights.tolist(), measured, packed, strict=True)
            for lesson, weight, measures, vector in weighed:
                recent[lesson.label].append(measures)
                if held or lesson.identity in self.corrections:
                    held[lesson] = weight, measures
                else:
                    yield Entry(lesson.identity, lesson.label, weight, measures, vector)
        if model.is_fielded:
            model.coefficients = fit(*(unpack_measures(each[-WINDOW:]) for each in recent))
        corrected = {each: held[each][0] for each in held if each.identity in self.corrections}
        # Bernoulli's counts are numbers of messages, so none can count twice.
        if model.is_trained and model.classifier != "bernoulli":
            # All are scored each time, since forcing one can undo another.
            while self._reinforce(corrected):
                pass
        for lesson, (weight, measures) in held.items():
            weight = corrected.get(lesson, weight)
            yield Entry(lesson.identity, lesson.label, weight, measures, self._spool.vector(lesson))

    def _reinforce(self, weights: dict[Lesson, int]) -> bool:
        """Double the weight of those that still score wrongly, and say whether any grew."""
        grew = False
        for chunk in parts(weights, _CHUNK):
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
                weight = weights[lesson]
                extras.append(0 if is_right else min(max(weight, 1), MAX_WEIGHT - weight))
                weights[lesson] += extras[-1]
            self._count(vectors, labels, extras, messages=0)
            grew |= any(extras)
        return grew

    def _stored_measures(self, label: int) -> list[bytes]:
        """Return the measures of a label's latest entries that will stay, oldest first."""
        if not self.messages:
            return []
        stored = self._store.recent_measures(label, WINDOW + len(self._removed))
        return [measures for identity, measures in stored if identity not in self._removed]

    def _vectors(self, lessons: Sequence[Lesson]) -> Vectors:
        return unpack(list(map(self._spool.vector, lessons)))

    def _count(
        self, vectors: Vectors, labels: list[int], weights: list[int], messages: int
    ) -> None:
        self._stored.touch(
            self._stored.model.add(vectors, np.array(labels, int), np.array(weights, int), messages)
        )
