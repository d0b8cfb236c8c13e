"""The two textbook naive Bayes classifiers, as scikit-learn estimators."""

import math
from numbers import Integral, Real
from types import ModuleType
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from spamfilter.bayes import bernoulli, multinomial
from spamfilter.bayes.counts import Counts, Evidence
from spamfilter.system.arrays import Floats, Mask

_NO_LABEL = -1


class _TextbookClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    _model: ModuleType
    classes_: np.ndarray[Any, Any]
    counts_: Counts
    n_iter_: int

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        unlabelled_weight: float = 1.0,
        max_iter: int = 20,
        tol: float = 1e-4,
    ) -> None:
        self.alpha = alpha
        self.unlabelled_weight = unlabelled_weight
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any) -> Self:
        """Learn afresh. Rows labelled -1 have no label, and are shared out by EM."""
        matrix, labels = validate_data(self, X, y, accept_sparse="csr")
        is_unlabelled = _unlabelled(labels)
        if is_unlabelled.all():
            raise ValueError("Every row is labelled -1, for no label. Some need a class.")
        known = labels[~is_unlabelled]
        check_classification_targets(known)
        self._start(known)
        rows = self._rows(matrix)
        if is_unlabelled.any():
            self._fit_by_em(rows[~is_unlabelled], self._shares(known), rows[is_unlabelled])
        else:
            self._count(rows, self._shares(known))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn more rows, which may have more columns. The first call needs every class."""
        first = not hasattr(self, "classes_")
        if first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        wider = sparse.issparse(X) and X.shape[1] > getattr(self, "n_features_in_", 0)
        matrix, labels = validate_data(self, X, y, accept_sparse="csr", reset=first or wider)
        if _unlabelled(labels).any() and _NO_LABEL not in list(classes if first else self.classes_):
            raise ValueError("partial_fit needs a label for each row. Only fit takes -1 for none.")
        check_classification_targets(labels)
        if first:
            self._start(classes)
        elif classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise ValueError(f"classes={classes!r} differs from the first call's {self.classes_}.")
        self._count(self._rows(matrix), self._shares(labels))
        return self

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
        return self._joint(self._rows(validate_data(self, X, accept_sparse="csr", reset=False)))

    def _joint(self, rows: sparse.csr_array) -> Floats:
        cells = rows.tocoo()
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
        for name, kind in (("unlabelled_weight", Real), ("tol", Real), ("max_iter", Integral)):
            value: Any = getattr(self, name)
            if not (isinstance(value, kind) and 0 <= float(value) < math.inf):
                noun = "whole number" if kind is Integral else "number"
                raise ValueError(f"{name} must be a {noun} of 0 or more, not {value!r}.")
        self.classes_ = unique_labels(labels)
        self.n_iter_ = 1
        self._forget()

    def _forget(self) -> None:
        self.counts_ = Counts(len(self.classes_), with_spread=self._model is bernoulli)

    def _fit_by_em(
        self, labelled: sparse.csr_array, shares: Floats, unlabelled: sparse.csr_array
    ) -> None:
        """Nigam, McCallum, Thrun and Mitchell (2000), with their weight for unlabelled rows."""
        self._count(labelled, shares)
        both = sparse.vstack([labelled, unlabelled], "csr")
        guesses = np.full((unlabelled.shape[0], len(self.classes_)), np.inf)
        self.n_iter_ = 0
        while self.n_iter_ < self.max_iter:
            earlier, guesses = guesses, softmax(self._joint(unlabelled), axis=1)
            if np.abs(guesses - earlier).max() <= self.tol:
                break
            self._forget()
            self._count(both, np.concatenate([shares, self.unlabelled_weight * guesses]))
            self.n_iter_ += 1

    def _shares(self, labels: Any) -> Floats:
        """Return how much of each row goes to each class, of shape (rows, classes)."""
        if len(strangers := np.setdiff1d(labels, self.classes_)):
            raise ValueError(f"The labels {strangers} are not among the classes {self.classes_}.")
        shares: Floats = np.eye(len(self.classes_))[self.classes_.searchsorted(labels)]
        return shares

    def _count(self, rows: sparse.csr_array, shares: Floats) -> None:
        # Only the columns in use, so that one more row costs no pass over the vocabulary.
        columns, places = np.unique(rows.indices, return_inverse=True)
        narrow = sparse.csr_array((rows.data, places, rows.indptr), (len(shares), len(columns)))
        self.counts_.reserve(self.n_features_in_)
        self.counts_.add(columns, np.zeros_like(columns), (narrow.T @ shares).T)
        self.counts_.messages += shares.sum(axis=0)
        self.counts_.vocabulary_size = self.n_features_in_

    def _rows(self, matrix: Any) -> sparse.csr_array:
        check_non_negative(matrix, type(self).__name__)
        rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return rows.sign() if self._model is bernoulli else rows


def _unlabelled(labels: Any) -> Mask:
    # In a list with names, NumPy turns -1 into text.
    is_unlabelled: Mask = labels == (str(_NO_LABEL) if labels.dtype.kind == "U" else _NO_LABEL)
    # As classes, -1 and 1 are a common pair. With a single class, EM would have nothing to do.
    return is_unlabelled & (set(labels[~is_unlabelled].tolist()) != {1})


class BernoulliClassifier(_TextbookClassifier):
    """Naive Bayes over presence and absence: any value above zero is present.

    `alpha` is added to every count; 1 is Laplace smoothing. A row with no label counts as
    `unlabelled_weight` of a labelled one. EM stops after `max_iter` rounds, or when no such row's
    probability moves by more than `tol`.
    """

    _model = bernoulli


class MultinomialClassifier(_TextbookClassifier):
    """Naive Bayes over counts. Its parameters are those of `BernoulliClassifier`."""

    _model = multinomial
