"""A stored model, of which only the shards that are needed are in memory."""

from collections import Counter
from itertools import pairwise

import numpy as np

from spamfilter.arrays import Integers, Tokens, distinct
from spamfilter.engine.model import Model
from spamfilter.features.tokens import HASH_BITS
from spamfilter.store.base import SHARD_BITS, SHARDS, Header, Snapshot, Store

_RECORD = np.dtype([("low", "<u4"), ("high", "<u2"), ("ham", "<u4"), ("spam", "<u4")])


def shard_of(tokens: Tokens) -> Integers:
    # The top bits of the hash, because the vocabulary spreads tokens by the bottom ones.
    return (tokens.view(np.int64) >> (HASH_BITS - SHARD_BITS)) & (SHARDS - 1)


class StoredModel:
    """Call `load` before each use of `model`: it also catches up with the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._reset(Header())

    @property
    def memory_bytes(self) -> int:
        return self.model.vocabulary.memory_bytes + self.model.counts.table.nbytes

    def load(self, tokens: Tokens | None = None) -> None:
        """Bring those tokens' counts into memory, or all counts."""
        while True:
            wanted = self._missing(tokens)
            since = self.header.revision if self._loaded.any() else None
            snapshot = self._store.read(wanted.tolist(), since)
            if not self._continues(snapshot.header):
                self._reset(snapshot.header)
                if since is not None:
                    continue
            if len(wanted) or snapshot.header.revision != self.header.revision:
                self._take_shards(wanted, snapshot.shards)
                self._take_totals(snapshot.header)
            return

    def load_more(self, tokens: Tokens) -> None:
        """Like `load`, for a writer: the store is standing still, and the model has moved on."""
        if len(wanted := self._missing(tokens)):
            self._take_shards(wanted, self._store.read(wanted.tolist()).shards)

    def start_over(self, classifier: str) -> None:
        """Put an empty model in place of the stored one, for the ledger to fill."""
        self.model = Model(classifier)
        self._loaded[:] = self._changed[:] = True

    def touch(self, tokens: Tokens) -> None:
        """Note that these tokens' counts have been changed."""
        self._changed[shard_of(tokens)] = True

    def dump(self) -> Snapshot:
        """Return the next revision's header, and the shards that have changed."""
        counts, tokens = self.model.counts, self.model.vocabulary.tokens
        shards = shard_of(tokens)
        counted = counts.table[:, : len(tokens)].any(axis=0)
        columns = (counted & self._changed[shards]).nonzero()[0]
        columns = columns[(shards[columns] << 48 | tokens[columns].view(np.int64)).argsort()]
        records = np.empty(len(columns), _RECORD)
        records["low"], records["high"] = tokens[columns], tokens[columns] >> 32
        records["ham"], records["spam"] = counts.table.take(columns, axis=1)
        data = records.tobytes()
        bounds = shards[columns].searchsorted(np.arange(SHARDS + 1)) * _RECORD.itemsize
        ranges = list(pairwise(bounds.tolist()))
        header = self.header._replace(
            revision=self.header.revision + 1,
            classifier=self.model.classifier,
            messages=counts.messages.astype(int).tolist(),
            tokens=counts.vocabulary_size,
            field_totals=counts.field_totals.astype(int).tolist(),
            spread=[sorted([int(n), m] for n, m in each.items()) for each in counts.spread],
            combiner=self.model.coefficients.tolist(),
        )
        changed = self._changed.nonzero()[0].tolist()
        return Snapshot(header, {shard: data[slice(*ranges[shard])] for shard in changed})

    def _reset(self, header: Header) -> None:
        self.model = Model(header.classifier)
        self._loaded = np.zeros(SHARDS, bool)
        self._changed = np.zeros(SHARDS, bool)
        self._take_totals(header)

    def _continues(self, header: Header) -> bool:
        """Say whether the store holds this same model, at this revision or a later one."""
        if header.revision <= self.header.revision:
            return header == self.header
        return (
            header.model_id == self.header.model_id and header.classifier == self.model.classifier
        )

    def _missing(self, tokens: Tokens | None) -> Integers:
        # A batch this large touches nearly every shard, and more such batches will follow.
        if tokens is None or len(tokens) > SHARDS or self._loaded.all():
            return (~self._loaded).nonzero()[0]
        shards = shard_of(tokens)
        return distinct(shards[~self._loaded[shards]])

    def _take_shards(self, wanted: Integers, shards: dict[int, bytes]) -> None:
        vocabulary, counts = self.model.vocabulary, self.model.counts
        arrived = np.zeros(SHARDS, bool)
        arrived[wanted] = arrived[list(shards)] = True
        if (arrived & self._loaded).any():
            # A token that was forgotten is simply missing from its new shard.
            counts.table[:, arrived[shard_of(vocabulary.tokens)].nonzero()[0]] = 0
        records = np.frombuffer(b"".join(shards.values()), _RECORD)
        columns = vocabulary.add(records["high"].astype(np.uint64) << 32 | records["low"])
        counts.reserve(vocabulary.width)
        counts.table[0][columns], counts.table[1][columns] = records["ham"], records["spam"]
        self._loaded |= arrived

    def _take_totals(self, header: Header) -> None:
        self.header = header
        if header.revision:
            counts = self.model.counts
            counts.messages[:] = header.messages
            counts.vocabulary_size = header.tokens
            counts.field_totals[:] = header.field_totals
            counts.spread = [Counter({n: m for n, m in each}) for each in header.spread]
            self.model.coefficients = np.array(header.combiner)
