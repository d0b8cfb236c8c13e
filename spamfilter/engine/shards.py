"""A stored model, of which only the shards that are needed are in memory."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from spamfilter.engine.classifiers import CLASSIFIERS, Classifier
from spamfilter.engine.combiner import PRIOR
from spamfilter.engine.measures import MEASURE_NAMES, StoredOrder
from spamfilter.engine.model import Model
from spamfilter.engine.overrulings import Overrulings
from spamfilter.engine.status import ENOUGH_MESSAGES
from spamfilter.errors import StoreError
from spamfilter.features.fields import FIELD_NAMES, TOKENIZER_VERSION
from spamfilter.features.tokens import HASH_BITS, TOKEN_BITS
from spamfilter.features.vocabulary import UNKNOWN
from spamfilter.store.base import SHARD_BITS, SHARDS, Header, Snapshot, Store, parts
from spamfilter.system.arrays import Integers, Mask, Tokens, distinct

_RECORD = np.dtype([("low", "<u4"), ("high", "u1"), ("ham", "<u4"), ("spam", "<u4")])
_SHARDS_AT_ONCE = 1024


def shard_of(tokens: Tokens) -> Integers:
    # The top bits of the hash, because the vocabulary spreads tokens by the bottom ones.
    return (tokens.view(np.int64) >> (HASH_BITS - SHARD_BITS)) & (SHARDS - 1)


def _missing(tokens: Tokens | None, loaded: Mask) -> Integers:
    # A batch this large touches nearly every shard, and more such batches will follow.
    if tokens is None or len(tokens) > SHARDS or loaded.all():
        return (~loaded).nonzero()[0]
    shards = shard_of(tokens)
    return distinct(shards[~loaded[shards]])


def check_meaning(header: Header, place: str) -> None:
    """Refuse a model whose numbers stand for things that we do not know."""
    if (
        header.classifier not in CLASSIFIERS
        or tuple(header.fields) != FIELD_NAMES[: len(header.fields)]
        or not set(header.measures) <= set(MEASURE_NAMES)
        or any(version > TOKENIZER_VERSION for version, _, _ in header.tokenizers)
    ):
        raise StoreError(
            f"The model in {place} has a classifier, fields or measures that this spamfilter does "
            "not know. Upgrade spamfilter; the model has been left as it is."
        )


class StoredModel:
    """Call `load` before each use of `model`: it also catches up with the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._reset(Header())

    @property
    def memory_bytes(self) -> int:
        return self.model.vocabulary.memory_bytes + self.model.counts.table.nbytes

    def load(self, tokens: Tokens | None = None, *, keep_if_lost: bool = False) -> None:
        """Bring those tokens' counts into memory, or all counts. A fault changes nothing."""
        wanted = _missing(tokens, self._loaded)
        since = self.header.revision if self._loaded.any() else None
        header, shards = self._store.read(wanted.tolist(), since)
        if header == self.header and not len(wanted):
            return
        check_meaning(header, self._store.name)
        if not self._continues(header):
            if keep_if_lost and self._was_lost(header):
                raise StoreError(
                    f"The model in {self._store.name} was lost. Its successor will be used once it "
                    f"holds {self._enough} ham and {self._enough} spam."
                )
            if since is not None:
                wanted = _missing(tokens, np.zeros(SHARDS, bool))
                header, shards = self._store.read(wanted.tolist())
                check_meaning(header, self._store.name)
            self._reset(header)
        self._take_shards(wanted, shards)
        self._take_totals(header)

    def load_to_change(self, tokens: Tokens | None) -> None:
        """Like `load`, for a writer that is about to change those counts, or any of them."""
        if len(wanted := _missing(tokens, self._loaded)):
            self._take_shards(wanted, self._store.read(wanted.tolist()).shards)
        self._changed[slice(None) if tokens is None else shard_of(tokens)] = True

    def start_over(self, classifier: Classifier) -> None:
        """Put an empty model in place of the stored one, for the ledger to fill."""
        self.model = Model(classifier)
        self._loaded[:] = self._changed[:] = True

    def dump(self) -> Snapshot:
        """Return the next revision's header, and the shards that have changed."""
        counts = self.model.counts
        header = self.header.following(self.header)._replace(
            classifier=self.model.classifier.name,
            messages=counts.messages.astype(int).tolist(),
            tokens=counts.vocabulary_size,
            field_totals=counts.field_totals.astype(int).tolist(),
            spread=[sorted([int(n), m] for n, m in each.items()) for each in counts.spread],
            overrulings=self.model.overrulings.rows(),
            tokenizers=list(map(list, self.model.tokenizers)),
            combiner=self.model.coefficients[[*self.order.places, -1]].tolist(),
            fields=FIELD_NAMES,
            measures=self.order.names,
        )
        return Snapshot(header, dict(self._changed_shards()))

    def _changed_shards(self) -> Iterator[tuple[int, bytes]]:
        vocabulary, table = self.model.vocabulary, self.model.counts.table
        is_counted = (table[:, 0] | table[:, 1]).astype(bool)[: vocabulary.width]
        is_changed = self._changed.take(shard_of(vocabulary.tokens))
        # Each token under its shard's number, so that one sort puts them in the stored order.
        keys = vocabulary.tokens.compress(is_counted & is_changed).view(np.int64)
        keys |= shard_of(keys.view(np.uint64)) << TOKEN_BITS
        keys.sort()
        bounds = keys.searchsorted(np.arange(SHARDS + 1) << TOKEN_BITS).tolist()
        # A part at a time, so that a large model is not in memory several times over.
        for shards in parts(self._changed.nonzero()[0].tolist(), _SHARDS_AT_ONCE):
            start, end = bounds[shards[0]], bounds[shards[-1] + 1]
            tokens = (keys[start:end] & ((1 << TOKEN_BITS) - 1)).view(np.uint64)
            records = np.empty(len(tokens), _RECORD)
            records["low"], records["high"] = tokens, tokens >> 32
            records["ham"], records["spam"] = table.take(vocabulary.find(tokens), axis=0).T
            for shard in shards:
                yield shard, records[bounds[shard] - start : bounds[shard + 1] - start].tobytes()

    def _reset(self, header: Header) -> None:
        self.model = Model(CLASSIFIERS[header.classifier])
        self._loaded = np.zeros(SHARDS, bool)
        self._changed = np.zeros(SHARDS, bool)
        self._take_totals(header)

    def _continues(self, header: Header) -> bool:
        """Say whether the shards written since will turn what is in memory into that revision."""
        return (
            bool(header.descends_from(self.header))
            and header.classifier == self.model.classifier.name
            # A forgotten token keeps its column, so a daemon must start afresh now and then.
            and self.model.vocabulary.width <= 2 * header.tokens + SHARDS
        )

    @property
    def _enough(self) -> int:
        return min(*self.header.messages, ENOUGH_MESSAGES)

    def _was_lost(self, header: Header) -> bool:
        """Say whether the store was emptied, and has learned too little since to be of use."""
        return (
            header.model_id != self.header.model_id
            and not header.descends_from(self.header)
            and min(header.messages) < self._enough
        )

    def _take_shards(self, wanted: Integers, shards: dict[int, bytes]) -> None:
        vocabulary, counts = self.model.vocabulary, self.model.counts
        arrived = np.zeros(SHARDS, bool)
        arrived[wanted] = arrived[list(shards)] = True
        was_empty = vocabulary.width == 1
        if (arrived & self._loaded).any():
            # A token that was forgotten is simply missing from its new shard.
            counts.table[arrived[shard_of(vocabulary.tokens)].nonzero()[0]] = 0
        waiting = list(shards.values())
        shards.clear()
        width = sum(map(len, waiting)) // _RECORD.itemsize + 1
        vocabulary.reserve(width)
        counts.reserve(width)
        while waiting:
            # A part at a time, so that a large model is not in memory several times over.
            records = np.frombuffer(b"".join(waiting[-_SHARDS_AT_ONCE:]), _RECORD)
            del waiting[-_SHARDS_AT_ONCE:]
            tokens = records["high"].astype(np.uint64) << 32 | records["low"]
            columns = vocabulary.add(tokens, np.full(len(tokens), UNKNOWN) if was_empty else None)
            counts.reserve(vocabulary.width)
            counts.table[columns, 0], counts.table[columns, 1] = records["ham"], records["spam"]
        self._loaded |= arrived

    def _take_totals(self, header: Header) -> None:
        self.header = header
        self.order = StoredOrder(header.measures)
        if header.revision:
            counts = self.model.counts
            counts.messages[:] = header.messages
            counts.vocabulary_size = header.tokens
            counts.field_totals[:, : len(header.fields)] = header.field_totals
            counts.spread = [Counter({n: m for n, m in each}) for each in header.spread]  # noqa: C416
            self.model.overrulings = Overrulings(header.overrulings)
            self.model.tokenizers = tuple((version, h, s) for version, h, s in header.tokenizers)
            self.model.coefficients = self.order.coefficients(header.combiner, PRIOR)
