"""The scikit-learn adapters, and the manual page that shows them."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from spamfilter.errors import ConfigError
from spamfilter.estimators import BernoulliClassifier, MailVectorizer, MultinomialClassifier
from tests.support.mail import make_many

ROOT = Path(__file__).parents[1]
MAIL = make_many("ham", 12) + make_many("spam", 12)
LABELS = ["ham"] * 12 + ["spam"] * 12

each_classifier = pytest.mark.parametrize("kind", [BernoulliClassifier, MultinomialClassifier])


def named_row(vectorizer, raw):
    row = vectorizer.transform([raw])
    return dict(zip(vectorizer.get_feature_names_out()[row.indices], row.data, strict=True))


@each_classifier
def test_scikit_learns_own_checks(kind):
    check_estimator(kind(), on_skip=None)


@each_classifier
def test_a_searched_pipeline_survives_pickling(kind):
    grid = {"mailvectorizer__binary": [False, True], f"{kind.__name__.lower()}__alpha": [0.1, 1]}
    search = GridSearchCV(make_pipeline(MailVectorizer(), kind()), grid, cv=2, error_score="raise")
    copy = pickle.loads(pickle.dumps(search.fit(MAIL, LABELS)))
    new = make_many("ham", 1, 50) + make_many("spam", 1, 50)
    assert list(copy.predict(new)) == ["ham", "spam"]
    assert np.array_equal(copy.predict_log_proba(new), search.predict_log_proba(new))


@each_classifier
def test_learning_one_at_a_time_equals_one_fit(kind):
    vectorizer, classifier = MailVectorizer(), kind()
    for raw, label in zip(MAIL, LABELS, strict=True):
        row = vectorizer.partial_fit([raw]).transform([raw])
        classifier.partial_fit(row, [label], classes=["ham", "spam"])
    whole = make_pipeline(MailVectorizer(), kind()).fit(MAIL, LABELS)
    stepwise = classifier.predict_log_proba(vectorizer.transform(MAIL))
    assert stepwise == pytest.approx(whole.predict_log_proba(MAIL), abs=1e-9)


@each_classifier
def test_a_class_not_yet_seen_is_impossible(kind):
    classifier = kind().partial_fit([[1, 0]], ["ham"], classes=["ham", "spam"])
    assert classifier.predict_proba([[0, 1]]).tolist() == [[1, 0]]


@each_classifier
def test_mistakes_are_named(kind):
    with pytest.raises(ValueError, match="alpha must be a number above 0, not 0"):
        kind(alpha=0).fit([[1]], [0])
    with pytest.raises(ValueError, match="classes must be passed"):
        kind().partial_fit([[1]], [0])
    with pytest.raises(ValueError, match=r"labels \[2\]"):
        kind().partial_fit([[1]], [2], classes=[0, 1])
    with pytest.raises(ValueError, match="differs"):
        kind().fit([[1], [0]], [0, 1]).partial_fit([[1]], [0], classes=[0, 2])


def test_counts_and_ones_under_readable_names():
    raw = b"Subject: Offer\n\nbuy buy now\n"
    counts = named_row(MailVectorizer().fit([raw]), raw)
    assert (counts["subject:offer"], counts["body:buy"], counts["body:now"]) == (1, 2, 1)
    assert named_row(MailVectorizer(binary=True).fit([raw]), raw) == dict.fromkeys(counts, 1)


def test_columns_keep_their_places_as_the_vocabulary_grows():
    vectorizer = MailVectorizer().fit([b"\nold"])
    names = list(vectorizer.get_feature_names_out())
    assert "body:new" not in named_row(vectorizer, b"\nnew")
    assert "body:new" in named_row(vectorizer.partial_fit([b"\nnew"]), b"\nnew")
    assert list(vectorizer.get_feature_names_out()[: len(names)]) == names
    assert "body:old" not in vectorizer.fit([b"\nnew"]).get_feature_names_out()


def test_a_stream_of_several_batches_is_one_matrix():
    mail = make_many("ham", 300) + make_many("spam", 300)
    vectorizer = MailVectorizer()
    matrix = vectorizer.fit_transform(iter(mail))
    assert sparse.isspmatrix_csr(matrix)
    assert matrix.shape == (600, len(vectorizer.get_feature_names_out()))
    assert (matrix != vectorizer.transform(mail)).nnz == 0
    assert vectorizer.transform([]).shape == (0, matrix.shape[1])


def test_stemming():
    vectorizer = MailVectorizer(stemming="english").fit([b"\nrunning"])
    assert named_row(vectorizer, b"\nRuns, running")["body:run"] == 2
    with pytest.raises(ConfigError, match="klingon"):
        MailVectorizer(stemming="klingon").fit(MAIL)


def test_the_vectorizer_names_mistakes():
    with pytest.raises(NotFittedError):
        MailVectorizer().transform(MAIL)
    with pytest.raises(TypeError, match="list of messages"):
        MailVectorizer().fit(MAIL[0])
    with pytest.raises(TypeError, match="bytes, not str"):
        MailVectorizer().fit(["Subject: text"])


def test_the_manuals_examples_run(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    examples = re.findall(r"```python\n(.*?)```", Path("docs/python.md").read_text(), re.DOTALL)
    exec("\n".join(examples), {})
    assert "60 learned" in capsys.readouterr().out
