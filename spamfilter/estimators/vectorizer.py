"""Raw mail to a sparse matrix, as a scikit-learn transformer."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from spamfilter.engine.reading import read_batch
from spamfilter.features.fields import FIELD_NAMES
from spamfilter.features.spelling import spell_tokens
from spamfilter.features.tokens import field_of
from spamfilter.features.vectors import Vectors
from spamfilter.features.vocabulary import UNKNOWN, Vocabulary
from spamfilter.message.fields import Fields
from spamfilter.system.parallel import batches


class MailVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns raw messages into a CSR matrix of token counts, or of ones if `binary`.

    `stemming` names a Snowball language, such as "english". Unknown tokens are left out.
    """

    def __init__(self, *, binary: bool = False, stemming: str | None = None) -> None:
        self.binary = binary
        self.stemming = stemming

    def fit(self, X: Iterable[bytes], y: object = None) -> Self:
        self.fit_transform(X)
        return self

    def partial_fit(self, X: Iterable[bytes], y: object = None) -> Self:
        """Give new tokens new columns. Every earlier column keeps its place."""
        if not hasattr(self, "vocabulary_"):
            return self.fit(X)
        self._read(X, grow=True)
        return self

    def fit_transform(self, X: Iterable[bytes], y: object = None) -> sparse.csr_matrix:
        self.vocabulary_ = Vocabulary()
        self._names: list[str] = []
        return self._read(X, grow=True)

    def transform(self, X: Iterable[bytes]) -> sparse.csr_matrix:
        check_is_fitted(self)
        return self._read(X, grow=False)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray[Any, Any]:
        """Name each column by its field and text, as in "subject:invoice"."""
        check_is_fitted(self)
        return np.array(self._names, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def _read(self, messages: Iterable[bytes], *, grow: bool) -> sparse.csr_matrix:
        if isinstance(messages, bytes | str):
            raise TypeError("Give a list of messages, each as bytes.")
        blocks = [sparse.csr_matrix((0, 0))]
        for batch in batches(messages):
            fields, vectors = read_batch(batch, self.stemming)
            if grow:
                self._grow(fields, vectors)
            columns = self.vocabulary_.find(vectors.tokens)[vectors.places]
            known = columns != UNKNOWN
            amounts = np.ones(len(columns)) if self.binary else vectors.repeats.astype(float)
            cells = vectors.rows[known], columns[known] - 1
            shape = vectors.size, len(self._names)
            blocks.append(sparse.csr_matrix((amounts[known], cells), shape))
        for block in blocks:
            block.resize(block.shape[0], len(self._names))
        return sparse.vstack(blocks, "csr")

    def _grow(self, batch: list[Fields], vectors: Vectors) -> None:
        width = self.vocabulary_.width
        columns = self.vocabulary_.add(vectors.tokens)[vectors.places]
        spellings: dict[int, str] = {}
        for row in np.unique(vectors.rows[columns >= width]):
            spellings |= spell_tokens(batch[row], self.stemming)
        new = self.vocabulary_.tokens[width:]
        self._names += [
            f"{FIELD_NAMES[field]}:{spellings[token]}"
            for field, token in zip(field_of(new).tolist(), new.tolist(), strict=True)
        ]
