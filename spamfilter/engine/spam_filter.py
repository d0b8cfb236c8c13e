"""The one place where the stages are chained: bytes, fields, vectors, scores, verdicts."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

from spamfilter.config import Config, load_config
from spamfilter.engine import verdicts
from spamfilter.engine.reading import read_batch
from spamfilter.engine.shards import StoredModel
from spamfilter.engine.status import is_thin, read_status
from spamfilter.errors import StoreError
from spamfilter.features.vectors import Vectors, vectorize
from spamfilter.message.fields import Fields
from spamfilter.results import LABELS, Explanation, Forgetting, Label, Result, Status, Training
from spamfilter.store import open_store
from spamfilter.system.arrays import Tokens
from spamfilter.system.home import find_home
from spamfilter.system.parallel import batches, ordered_map


class SpamFilter:
    """Learns, forgets, classifies and explains raw messages. Use it from one thread at a time.

    `home` is the folder of the model, `user` picks that user's own model in it, and `workers`
    above 1 spreads large inputs over that many cores. A `config` stands in for `config.toml` and
    SPAMFILTER_STORE. Nothing is created until it learns.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        user: str | None = None,
        workers: int = 1,
        config: Config | None = None,
    ) -> None:
        self.home = find_home(home)
        self.config = config or load_config(self.home)
        self._workers = workers
        self._store = open_store(self.home, self.config, user)
        self._stored = StoredModel(self._store)
        self._preloaded = False
        self._fault = ""

    def learn(
        self, ham: Iterable[bytes] = (), spam: Iterable[bytes] = (), *, stemming: str | None = None
    ) -> Training:
        """Learn all the messages or none. Known ones are skipped, or relabelled if need be."""
        from spamfilter.engine.training import changes

        return changes.learn(
            self._store, _many(ham), _many(spam), stemming, self.config, self._workers
        )

    def forget(self, messages: Iterable[bytes]) -> Forgetting:
        """Take out exactly what learning these messages put in."""
        from spamfilter.engine.training import changes

        return changes.forget(self._store, _many(messages), self.config)

    def retrain(self, classifier: str | None = None) -> None:
        """Rebuild the model from its ledger, with another classifier if one is named."""
        from spamfilter.engine.training import changes

        changes.retrain(self._store, classifier, self.config)

    def classify(self, raw: bytes) -> Result:
        return Result(*self._classify_batch([raw])[0])

    def classify_many(self, messages: Iterable[bytes]) -> Iterator[Result]:
        """Stream results in order, reading a few batches ahead."""
        faults: list[Exception] = []

        def until_fault() -> Iterator[bytes]:
            try:
                yield from _many(messages)
            except Exception as error:
                # The messages that were read before it still get their results.
                faults.append(error)

        jobs = batches(until_fault())
        for rows in ordered_map(self._classify_batch, jobs, self._workers, self._frozen_scorer):
            yield from map(Result._make, rows)
        if faults:
            raise faults[0]

    def explain(self, raw: bytes) -> Explanation:
        (fields,), vectors = self._read([raw])
        stemming = self._stored.header.stemming
        return verdicts.explain(self._stored.model, fields, vectors, stemming, self.config)

    def labels(self, identities: Sequence[bytes]) -> list[Label | None]:
        """Say what each message was learned as, given its `identity`."""
        return [None if each is None else LABELS[each] for each in self._store.labels(identities)]

    def status(self) -> Status:
        return read_status(self.home, self.config, self._store)

    def is_thin(self) -> bool:
        if not self._preloaded:
            return is_thin(self._store.read().header)
        self._load(None)
        return is_thin(self._stored.header)

    def model_id(self) -> str | None:
        """Return a name that changes only when the model is created anew."""
        return self._store.read().header.model_id or None

    def preload(self) -> None:
        """Keep the whole model in memory, and score with it whenever the store fails."""
        self._preloaded = True
        self._stored.load()

    @property
    def memory_bytes(self) -> int:
        return self._stored.memory_bytes

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _classify_batch(self, messages: list[bytes]) -> list[verdicts.Row]:
        fields, vectors = self._read(messages)
        return verdicts.judge(self._stored.model, fields, vectors, self.config)

    def _read(self, messages: list[bytes]) -> tuple[list[Fields], Vectors]:
        """Vectorize messages, and bring what the model knows of their tokens up to date."""
        stemming = self._stored.header.stemming
        fields, vectors = read_batch(messages, stemming)
        self._load(vectors.tokens)
        while stemming != self._stored.header.stemming:
            stemming = self._stored.header.stemming
            vectors = vectorize(fields, stemming)
            self._load(vectors.tokens)
        return fields, vectors

    def _frozen_scorer(self) -> Callable[[list[bytes]], list[verdicts.Row]]:
        """Load a whole model for a scorer that needs no store: a connection must not be forked."""
        stored = StoredModel(self._store)
        stored.load()
        self._store.close()
        model, stemming = stored.model, stored.header.stemming
        return lambda batch: verdicts.judge(model, *read_batch(batch, stemming), self.config)

    def _load(self, tokens: Tokens | None) -> None:
        can_do_without = self._preloaded and self._stored.model.is_trained
        if can_do_without and self._store.is_fresh():
            return
        try:
            # Deleting a local model is deliberate. A remote one can vanish in a restart.
            keep = can_do_without and self._store.is_remote
            self._stored.load(None if self._preloaded else tokens, keep_if_lost=keep)
            self._fault = ""
        except StoreError as error:
            if not can_do_without:
                raise
            if self._fault != str(error):
                import logging

                logging.getLogger(__name__).warning("Scoring with the model in memory. %s", error)
            self._fault = str(error)


def _many(messages: Iterable[bytes]) -> Iterable[bytes]:
    """Take a lone message as a list of one, rather than as a run of numbers."""
    return [messages] if isinstance(messages, bytes) else messages
