"""One atomic change to a stored model: the counts and the ledger move together."""

import os
from collections.abc import Sequence

import numpy as np

from spamfilter.bayes.logistic import sigmoid
from spamfilter.config import Config
from spamfilter.engine.classifiers import Classifier
from spamfilter.engine.combiner import WINDOW
from spamfilter.engine.model import classes_of
from spamfilter.engine.shards import StoredModel
from spamfilter.engine.status import describe
from spamfilter.engine.training.pending import Pending, from_ledger, growing_chunks, interleave
from spamfilter.engine.training.trainer import Trainer
from spamfilter.features.packing import unpack
from spamfilter.features.vectors import Vectors
from spamfilter.results import LABELS, Change, Learned
from spamfilter.store.base import Commit, Snapshot, Store, parts
from spamfilter.store.entries import Entry
from spamfilter.system.spool import Slot, Spool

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
        self._removed: dict[bytes, Learned] = {}
        """What the ledger holds of each message that has been taken out of the counts."""
        self._pending: list[Pending] = []
        self._added: list[tuple[Entry, Slot]] = []
        """Entries that are in the counts and not yet in the ledger. Their vectors are spooled."""

    @property
    def messages(self) -> int:
        """How many the model holds, without those still to be learned."""
        return int(self._stored.model.counts.messages.sum())

    def learn(self, messages: list[Pending]) -> None:
        """Add these messages, in this order. They are weighed by `commit`."""
        self._pending += messages

    def unlearn(self, identities: Sequence[bytes]) -> list[Entry]:
        """Take out those messages that are in the ledger. Return their entries, less vectors."""
        taken = []
        for some in parts(identities, _CHUNK):
            entries = list(self._store.entries(some))
            self._count(entries, -1)
            self._removed.update((entry.identity, describe(entry)) for entry in entries)
            taken += [entry._replace(vector=b"") for entry in entries]
        return taken

    def refresh(self, messages: list[Pending]) -> None:
        """Give known messages new vectors. Each keeps its weight, so the model stays balanced."""
        for some in parts(messages, _CHUNK):
            stale = self.unlearn([each.identity for each in some])
            entries = [
                entry._replace(tokenizer=new.tokenizer, vector=self._spool.fetch(new.vector))
                for entry, new in zip(stale, some, strict=True)
            ]
            self._count(entries, 1)
            for entry, new in zip(entries, some, strict=True):
                self._added.append((entry._replace(vector=b""), new.vector))

    def expire(self, count: int) -> None:
        """Take out the oldest messages."""
        oldest = self._store.oldest(count + len(self._removed))
        self.unlearn([identity for identity in oldest if identity not in self._removed][:count])

    def rebuild(self, classifier: Classifier | None = None) -> None:
        """Learn every message again from an empty model, with the two classes interleaved."""
        refreshed = {entry.identity: (entry, vector) for entry, vector in self._added}
        kept = []
        for entry in self._store.entries(self._store.oldest(sum(self.header.messages))):
            if entry.identity in refreshed:
                fresh, vector = refreshed[entry.identity]
                kept.append(from_ledger(fresh, self._spool)._replace(vector=vector))
            elif entry.identity not in self._removed:
                kept.append(from_ledger(entry, self._spool))
                self._removed[entry.identity] = describe(entry)
        self._added, self._pending = [], interleave(kept + self._pending)
        self._stored.start_over(classifier or self._stored.model.classifier)

    def commit(self, stemming: str | None) -> list[Change]:
        """Weigh what is to be learned, and then store it all."""
        if self._gains_or_loses_a_class():
            self.rebuild()
        self._added += self._weigh()
        after = {entry.identity: describe(entry) for entry, _ in self._added}
        header, shards = self._stored.dump()
        header = header._replace(
            model_id=header.model_id or os.urandom(8).hex(),
            stemming=stemming,
            doubted=header.doubted + _count_doubted(after) - _count_doubted(self._removed),
        )
        entries = (entry._replace(vector=self._spool.fetch(slot)) for entry, slot in self._added)
        self._store.commit(Commit(list(self._removed), entries, Snapshot(header, shards)))
        changes = (
            Change(identity, self._removed.get(identity), after.get(identity))
            for identity in self._removed | after
        )
        return [change for change in changes if change.before != change.after]

    def _gains_or_loses_a_class(self) -> bool:
        """Weights that were chosen with one class missing mean nothing beside both.

        So the result is the same whether ham and spam are trained together or one after the other.
        """
        coming = np.bincount(classes_of(each.label for each in self._pending), minlength=2)
        will_be_trained = (self._stored.model.counts.messages + coming).all()
        return bool(self.messages) and all(self.header.messages) != will_be_trained

    def _weigh(self) -> list[tuple[Entry, Slot]]:
        """Count the pending messages in, calibrate, and make sure of the corrections."""
        pending, order = self._pending, self._stored.order
        self._stored.load_to_change(
            None if len(pending) > _CHUNK else self._vectors(pending).tokens
        )
        trainer = Trainer(self._stored.model)
        recent = self._recent_entries()
        measures = order.unpack([entry.measures for entry in recent])
        trainer.remember(measures, classes_of(entry.label for entry in recent))
        weights: list[int] = []
        packed: list[bytes] = []
        for chunk in growing_chunks(pending, self.messages):
            weighing = trainer.learn(self._vectors(chunk), [(e.label, e.tokenizer) for e in chunk])
            weights += weighing.weights.tolist()
            packed += order.pack(weighing.measures)
        trainer.calibrate()
        corrected = {e: w for e, w in zip(pending, weights, strict=True) if e.standing == "firm"}
        if trainer.model.is_trained and not trainer.model.classifier.counts_messages:
            while self._reinforce(corrected):
                pass
        return [
            (
                Entry(
                    e.identity,
                    e.label,
                    corrected.get(e, w),
                    m,
                    b"",
                    e.standing,
                    e.tokenizer,
                    e.teacher,
                ),
                e.vector,
            )
            for e, w, m in zip(pending, weights, packed, strict=True)
        ]

    def _reinforce(self, weights: dict[Pending, int]) -> bool:
        """Double the weight of those that still score wrongly, and say whether any grew."""
        grew = False
        for chunk in parts(weights, _CHUNK):
            vectors = self._vectors(chunk)
            classes = classes_of(each.label for each in chunk)
            scores = self._stored.model.score(vectors).scores
            are_right = np.where(
                classes,
                (scores >= _CORRECTED_LOG_ODDS) & (sigmoid(scores) >= self._ham_cutoff),
                scores <= -_CORRECTED_LOG_ODDS,
            )
            extras = []
            for each, is_right in zip(chunk, are_right.tolist(), strict=True):
                weight = weights[each]
                extras.append(0 if is_right else min(max(weight, 1), MAX_WEIGHT - weight))
                weights[each] += extras[-1]
            self._stored.model.count_tokens(vectors, classes, np.array(extras))
            grew |= any(extras)
        return grew

    def _recent_entries(self) -> list[Entry]:
        """Return each label's latest entries that will stay, oldest first."""
        count = WINDOW + len(self._removed) if self.messages else 0
        stored = [entry for label in LABELS for entry in self._store.newest(label, count)]
        kept = [entry for entry in stored if entry.identity not in self._removed]
        return kept + [entry for entry, _ in self._added]

    def _vectors(self, messages: Sequence[Pending]) -> Vectors:
        return unpack([self._spool.fetch(each.vector) for each in messages])

    def _count(self, entries: list[Entry], sign: int) -> None:
        vectors = unpack([entry.vector for entry in entries])
        self._stored.load_to_change(vectors.tokens)
        self._stored.model.count_entries(vectors, entries, sign)


def _count_doubted(messages: dict[bytes, Learned]) -> int:
    return sum(each.standing == "doubted" for each in messages.values())
