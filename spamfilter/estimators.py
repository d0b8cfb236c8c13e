"""scikit-learn adapters: raw mail to a sparse matrix, and the two textbook classifiers."""

import math
from collections.abc import Iterable
from numbers import Real
from types import ModuleType
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from spamfilter.bayes import bernoulli, multinomial
from spamfilter.bayes.counts import Counts, Evidence
from spamfilter.engine.reading import read_batch
from spamfilter.features.fields import FIELD_NAMES
from spamfilter.features.spelling import spell_tokens
from spamfilter.features.tokens import field_of
from spamfilter.features.vectors import Vectors
from spamfilter.features.vocabulary import UNKNOWN, Vocabulary
from spamfilter.message.fields import Fields
from spamfilter.system.arrays import Floats
from spamfilter.system.parallel import batches

__all__ = ["BernoulliClassifier", "MailVectorizer", "MultinomialClassifier"]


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


class _TextbookClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    _model: ModuleType
    classes_: np.ndarray[Any, Any]
    counts_: Counts

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        matrix, labels = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(labels)
        self._start(labels)
        return self._count(matrix, labels)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn more rows, which may have more columns. The first call needs every class."""
        first = not hasattr(self, "classes_")
        if first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        wider = sparse.issparse(X) and X.shape[1] > getattr(self, "n_features_in_", 0)
        matrix, labels = validate_data(self, X, y, accept_sparse="csr", reset=first or wider)
        check_classification_targets(labels)
        if first:
            self._start(classes)
        elif classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise ValueError(f"classes={classes!r} differs from the first call's {self.classes_}.")
        return self._count(matrix, labels)

    def predict(self, X: Any) -> Any:
        best = self.predict_joint_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> Floats:
        normalised: Floats = log_softmax(self.predict_joint_log_proba(X), axis=1)
        return normalised

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """Return log P(row, class), of shape (rows, classes)."""
        check_is_fitted(self)
        cells = self._cells(validate_data(self, X, accept_sparse="csr", reset=False))
        # As in scikit-learn, a column that no class has shown still counts, by its smoothing.
        evidence = Evidence(
            size=cells.shape[0],
            rows=cells.row,
            repeats=cells.data,
            counts=self.counts_.of(cells.col),
        )
        terms = self._model.token_terms(evidence, self.counts_, self.alpha)
        joint: Floats = np.column_stack([evidence.total(each) for each in terms])
        joint += self._model.baseline(self.counts_, self.alpha)
        return joint

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        # scikit-learn's checks measure accuracy on continuous data, not on counts.
        tags.classifier_tags.poor_score = True
        return tags

    def _start(self, labels: Any) -> None:
        if not (isinstance(self.alpha, Real) and 0 < self.alpha < math.inf):
            raise ValueError(f"alpha must be a number above 0, not {self.alpha!r}.")
        self.classes_ = unique_labels(labels)
        self.counts_ = Counts(len(self.classes_), with_spread=self._model is bernoulli)

    def _count(self, matrix: Any, labels: Any) -> Self:
        if len(strangers := np.setdiff1d(labels, self.classes_)):
            raise ValueError(f"The labels {strangers} are not among the classes {self.classes_}.")
        cells, classes = self._cells(matrix), self.classes_.searchsorted(labels)
        self.counts_.reserve(self.n_features_in_)
        columns, places = np.unique(cells.col, return_inverse=True)
        amounts = np.zeros((len(self.classes_), len(columns)))
        np.add.at(amounts, (classes[cells.row], places), cells.data)
        self.counts_.add(columns, np.zeros_like(columns), amounts)
        self.counts_.messages += np.bincount(classes, minlength=len(self.classes_))
        self.counts_.vocabulary_size = self.n_features_in_
        return self

    def _cells(self, matrix: Any) -> sparse.coo_array:
        check_non_negative(matrix, type(self).__name__)
        rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return (rows.sign() if self._model is bernoulli else rows).tocoo()


class BernoulliClassifier(_TextbookClassifier):
    """Naive Bayes over presence and absence: any value above zero is present.

    `alpha` is added to every count; 1 is Laplace smoothing.
    """

    _model = bernoulli


class MultinomialClassifier(_TextbookClassifier):
    """Naive Bayes over counts. `alpha` is added to every count; 1 is Laplace smoothing."""

    _model = multinomial
