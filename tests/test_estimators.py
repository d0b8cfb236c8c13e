"""The scikit-learn adapters, and the manual page that shows them."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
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


# One labelled row of each class, and one with no label. By Laplace smoothing, class 0 starts with
# word probabilities (3/4, 1/4) and class 1 with (1/4, 3/4), so the last row is 3/4 class 0.
ROWS, SOME_LABELS = [[2, 0], [0, 2], [1, 0]], [0, 1, -1]


def test_a_round_of_multinomial_em_worked_by_hand():
    classifier = MultinomialClassifier(max_iter=1).fit(ROWS, SOME_LABELS)
    # The counts become (11/4, 0) and (1/4, 2), from 7/4 and 5/4 of the 3 rows.
    joint = np.exp(classifier.predict_joint_log_proba([[1, 0], [0, 1]]))
    assert joint[:, 0] == pytest.approx([7 / 12 * 15 / 19, 7 / 12 * 4 / 19])
    assert joint[:, 1] == pytest.approx([5 / 12 * 5 / 17, 5 / 12 * 12 / 17])
    assert (classifier.classes_.tolist(), classifier.n_iter_) == ([0, 1], 1)


def test_a_round_of_bernoulli_em_worked_by_hand():
    classifier = BernoulliClassifier(max_iter=1).fit(ROWS, SOME_LABELS)
    # The last row has likelihoods 4/9 and 1/9, so the classes come to hold 9/5 and 6/5 rows.
    joint = np.exp(classifier.predict_joint_log_proba([[1, 0]]))
    assert joint[0] == pytest.approx([3 / 5 * 14 / 19 * 14 / 19, 2 / 5 * 3 / 8 * 3 / 8])


@pytest.mark.parametrize(
    ("kind", "peer"), [(BernoulliClassifier, BernoulliNB), (MultinomialClassifier, MultinomialNB)]
)
def test_em_ends_where_its_guesses_reproduce_themselves(kind, peer):
    rows = np.random.default_rng(1).poisson(0.7, (40, 6))
    labels = [0, 1, 2] * 2 + [-1] * 34
    classifier = kind(unlabelled_weight=0.5, max_iter=1000, tol=1e-10).fit(rows, labels)
    guesses = classifier.predict_proba(rows[6:])
    weighted = peer().fit(
        np.concatenate([rows[:6], *[rows[6:]] * 3]),
        labels[:6] + [0] * 34 + [1] * 34 + [2] * 34,
        sample_weight=[1] * 6 + (0.5 * guesses.T).ravel().tolist(),
    )
    assert 1 < classifier.n_iter_ < 1000
    assert weighted.predict_proba(rows[6:]) == pytest.approx(guesses, abs=1e-8)


@each_classifier
@pytest.mark.parametrize("form", [list, lambda labels: np.array(labels, object)])
def test_a_word_seen_only_without_a_label_takes_its_neighbours_class(kind, form):
    mail = [b"\nagenda", b"\nprize", b"\nagenda minutes", b"\nprize jackpot"]
    pipeline = make_pipeline(MailVectorizer(), kind()).fit(mail, form(["ham", "spam", -1, -1]))
    assert list(pipeline.predict([b"\nminutes", b"\njackpot"])) == ["ham", "spam"]
    assert list(pipeline.classes_) == ["ham", "spam"]


@each_classifier
def test_minus_one_and_one_alone_are_two_classes(kind):
    assert kind().fit(ROWS, [-1, 1, -1]).predict(ROWS).tolist() == [-1, 1, -1]


@each_classifier
def test_mistakes_with_unlabelled_rows_are_named(kind):
    with pytest.raises(ValueError, match="Some need a class"):
        kind().fit(ROWS, [-1] * 3)
    with pytest.raises(ValueError, match="Only fit takes -1"):
        kind().partial_fit(ROWS, SOME_LABELS, classes=[0, 1])
    with pytest.raises(ValueError, match="max_iter must be a whole number of 0 or more"):
        kind(max_iter=1.5).fit(ROWS, SOME_LABELS)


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
