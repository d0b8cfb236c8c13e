"""A stored model that is kept up to date for scoring, with the site's beneath a user's."""

from collections.abc import Sequence

from spamfilter.engine.model import Model
from spamfilter.engine.shards import StoredModel
from spamfilter.engine.status import is_thin
from spamfilter.errors import StoreError
from spamfilter.features.vectors import Vectors, vectorize
from spamfilter.message.fields import Fields
from spamfilter.store.base import Store
from spamfilter.system.arrays import Tokens


def add_to_site(own: Model, stemming: str | None, site: StoredModel) -> bool:
    """Have a user's model score with the site's counts added, if the two are alike enough."""
    is_alike = own.classifier is site.model.classifier and stemming == site.header.stemming
    can_add = is_alike and own.classifier.is_calibrated and site.model.is_trained
    own.site = site.model if can_add else None
    return can_add


class LiveModel:
    def __init__(self, store: Store, site: "LiveModel | None" = None) -> None:
        self.store = store
        self.site = site
        self.stored = StoredModel(store)
        self._preloaded = self._is_frozen = False
        self._fault = ""

    def preload(self) -> None:
        """Keep all of its own counts in memory, and score with them whenever the store fails."""
        self._preloaded = True
        self.stored.load()

    def frozen(self) -> "LiveModel":
        """Return a whole model that needs no store, since a connection must not be forked."""
        whole = LiveModel(self.store, self.site and LiveModel(self.site.store))
        whole._load(None)
        for each in filter(None, (self, self.site)):
            each.store.close()
        whole._is_frozen = True
        return whole

    def read(self, batch: Sequence[Fields]) -> tuple[StoredModel, Vectors]:
        """Return the model to score with, up to date on the batch's tokens, and the vectors."""
        scorer = self._scorer()
        while True:
            stemming = scorer.header.stemming
            vectors = vectorize(batch, stemming)
            self._load(vectors.tokens)
            scorer = self._scorer()
            if scorer.header.stemming == stemming:
                return scorer, vectors

    def _scorer(self) -> StoredModel:
        own, site = self.stored, self.site and self.site.stored
        if not site:
            return own
        if any(own.header.messages) and add_to_site(own.model, own.header.stemming, site):
            return own
        return site if is_thin(own.header) and site.model.is_trained else own

    def _load(self, tokens: Tokens | None) -> None:
        if self._is_frozen:
            return
        if self.site:
            self.site._load(tokens)
        can_do_without = self._preloaded and (self.site is not None or self.stored.model.is_trained)
        if can_do_without and self.store.is_fresh():
            return
        try:
            # Deleting a local model is deliberate. A remote one can vanish in a restart.
            keep = can_do_without and self.store.is_remote
            self.stored.load(None if self._preloaded else tokens, keep_if_lost=keep)
            self._fault = ""
        except StoreError as error:
            if not can_do_without:
                raise
            if self._fault != str(error):
                import logging

                logging.getLogger(__name__).warning("Scoring with the model in memory. %s", error)
            self._fault = str(error)
