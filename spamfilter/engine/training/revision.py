"""One atomic change to a stored model: the counts and the ledger move together."""

import os
from collections.abc import Sequence

import numpy as np

from spamfilter.bayes.logistic import log_odds
from spamfilter.config import Config
from spamfilter.engine.classifiers import Classifier
from spamfilter.engine.combiner import WINDOW
from spamfilter.engine.live import add_to_site
from spamfilter.engine.model import classes_of
from spamfilter.engine.shards import StoredModel
from spamfilter.engine.status import ENOUGH_MESSAGES, describe
from spamfilter.engine.training.corrections import enforce
from spamfilter.engine.training.doubts import contradictions
from spamfilter.engine.training.pending import CHUNK, Pending, from_ledger, interleave, vectors_of
from spamfilter.engine.training.trainer import Trainer, is_fair_sample
from spamfilter.features.packing import unpack
from spamfilter.results import LABELS, Change, Learned
from spamfilter.store.base import Commit, Snapshot, Store, parts
from spamfilter.store.entries import Entry
from spamfilter.system.spool import Slot, Spool


class Revision:
    """Use inside `store.writing()`. Nothing is stored until `commit`."""

    def __init__(self, store: Store, site: Store | None, spool: Spool, config: Config) -> None:
        self._site = site and StoredModel(site)
        self._store = store
        self._spool = spool
        self._config = config
        self._stored = StoredModel(store)
        self._stored.load(np.empty(0, np.uint64))
        self.header = self._stored.header
        self._stemming = self.header.stemming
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
        for some in parts(identities, CHUNK):
            entries = list(self._store.entries(some))
            self._count(entries, -1)
            self._removed.update((entry.identity, describe(entry)) for entry in entries)
            taken += [entry._replace(vector=b"") for entry in entries]
        return taken

    def refresh(self, messages: list[Pending]) -> None:
        """Give known messages new vectors. Each keeps its weight, so the model stays balanced."""
        for some in parts(messages, CHUNK):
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
        self._stemming = stemming
        if self._outgrows_its_weights():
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

    def _outgrows_its_weights(self) -> bool:
        """Say whether the messages that are held must be weighed again.

        Weights that were chosen with one class missing mean nothing beside both. And beside a
        handful of spam nearly all ham looks easy, so it counts too little to hold off more spam.
        """
        coming = np.bincount(classes_of(each.label for each in self._pending), minlength=2)
        before, after = self.header.messages, self._stored.model.counts.messages + coming
        gets_enough_spam = before[1] < ENOUGH_MESSAGES <= after[1] and not self._site
        return bool(self.messages) and (all(before) != after.all() or gets_enough_spam)

    def _weigh(self) -> list[tuple[Entry, Slot]]:
        """Count the pending messages in, calibrate, and make sure of the corrections."""
        pending, order = self._pending, self._stored.order
        trainer = self._make_trainer()
        weighing = trainer.learn(pending) if pending else None
        trainer.calibrate()
        if not weighing:
            return []
        overrules = enforce(trainer, pending, weighing.scores, self._config).tolist()
        weights, doubted = weighing.weights.tolist(), weighing.doubted.tolist()
        outcomes = zip(weights, order.pack(weighing.measures), doubted, overrules, strict=True)
        return [
            (each.entry(*outcome), each.vector)
            for each, outcome in zip(pending, outcomes, strict=True)
        ]

    def _make_trainer(self) -> Trainer:
        """Load what weighing will need: the counts, and how the latest messages scored."""
        pending, model = self._pending, self._stored.model
        tokens = None if len(pending) > CHUNK else vectors_of(pending, self._spool).tokens
        self._stored.load_to_change(tokens)
        if self._site:
            self._site.load(tokens)
            add_to_site(model, self._stemming, self._site)
        trainer = Trainer(model, self._spool)
        recent = self._recent_entries()
        measures = self._stored.order.unpack([entry.measures for entry in recent])
        classes = classes_of(entry.label for entry in recent)
        is_fair = np.array(list(map(is_fair_sample, recent)), bool)
        trainer.remember(measures[is_fair], classes[is_fair])
        for teacher in {each.teacher for each in pending} - {""}:
            theirs = np.array([entry.teacher == teacher for entry in recent], bool)
            scores = log_odds(measures[theirs], model.coefficients)
            trainer.records[teacher] = contradictions(scores, classes[theirs], model.messages)
        return trainer

    def _recent_entries(self) -> list[Entry]:
        """Return each label's latest entries that will stay, back to a window of fair samples."""
        recent = []
        for label in LABELS if self.messages else ():
            count = WINDOW + WINDOW // 4 + len(self._removed)
            while True:
                stored = self._store.newest(label, count)
                kept = [entry for entry in stored if entry.identity not in self._removed]
                if len(stored) < count or sum(map(is_fair_sample, kept)) >= WINDOW:
                    break
                count *= 4
            recent += kept
        return recent + [entry for entry, _ in self._added]

    def _count(self, entries: list[Entry], sign: int) -> None:
        vectors = unpack([entry.vector for entry in entries])
        self._stored.load_to_change(vectors.tokens)
        self._stored.model.count_entries(vectors, entries, sign)


def _count_doubted(messages: dict[bytes, Learned]) -> int:
    return sum(each.standing == "doubted" for each in messages.values())
