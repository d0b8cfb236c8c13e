"""scikit-learn's logistic regression on our own vectors: what a stock classifier makes of them."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from spamfilter.evaluation.corpus import Corpus
from spamfilter.evaluation.holdout import Holdout
from spamfilter.features.vocabulary import Vocabulary
from spamfilter.system.arrays import Floats

# Vectors of unit length need far weaker regularisation than the library's default of 1.
_INVERSE_REGULARISATION = 100.0
_CHUNK = 1024


def growing_holdouts(corpus: Corpus) -> Iterator[Holdout]:
    """Stand in for a replay: fit afresh whenever the mail has grown by a twentieth."""
    start = 0
    while start < len(corpus):
        stop = min(start + start // 20 + 1, len(corpus))
        yield Holdout(np.arange(start), np.arange(start, stop))
        start = stop


def baseline_scores(corpus: Corpus, holdouts: list[Holdout]) -> Floats:
    """Return a score for each message: zero unless a holdout that knew both classes tested it."""
    matrix = normalize(_binary_matrix(corpus), copy=False)
    # The dual problem is the smaller one, as there are far more tokens than messages.
    model = LogisticRegression(
        C=_INVERSE_REGULARISATION, solver="liblinear", dual=True, tol=0.01, random_state=0
    )
    scores = np.zeros(len(corpus))
    for learned, tested in holdouts:
        learned = np.intersect1d(learned, corpus.distinct).astype(np.int64)
        if len(set(corpus.labels[learned])) == 2:
            model.fit(matrix[learned], corpus.labels[learned])
            scores[tested] = model.decision_function(matrix[tested])
    return scores


def _binary_matrix(corpus: Corpus) -> csr_array:
    vocabulary, blocks = Vocabulary(), []
    for start in range(0, len(corpus), _CHUNK):
        vectors = corpus.vectors(range(len(corpus))[start : start + _CHUNK])
        columns = vocabulary.add(vectors.tokens)[vectors.places]
        cells = vectors.rows.astype(np.int32), columns.astype(np.int32)
        blocks.append(csr_array((np.ones(len(columns)), cells), (vectors.size, vocabulary.width)))
    for block in blocks:
        block.resize(block.shape[0], vocabulary.width)
    return vstack(blocks, "csr")
