"""Bernoulli and multinomial naive Bayes against a worked example, and against scikit-learn."""

import numpy as np
import pytest
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

from spamfilter import SpamFilter
from spamfilter.estimators import BernoulliClassifier, MailVectorizer, MultinomialClassifier
from spamfilter.message.identity import identity
from tests.support.mail import read_set

PAIRS = {
    "bernoulli": (BernoulliClassifier, BernoulliNB),
    "multinomial": (MultinomialClassifier, MultinomialNB),
}

# Columns: agenda, free, lunch, prize.
ROWS = [[2, 0, 1, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 2, 0, 1]]
CLASSES = ["ham", "ham", "ham", "spam"]
NEW = [[0, 2, 1, 0]]


def test_multinomial_by_hand():
    # Ham has 6 words and spam has 3, and each total gains 4 from smoothing.
    ham = 3 / 4 * (2 / 10) ** 2 * (3 / 10)
    spam = 1 / 4 * (3 / 7) ** 2 * (1 / 7)
    classifier = MultinomialClassifier().fit(ROWS, CLASSES)
    assert np.exp(classifier.predict_joint_log_proba(NEW)[0]) == pytest.approx([ham, spam], 1e-14)
    assert f"{classifier.predict_proba(NEW)[0, 1]:.12f}" == "0.421585160202"


def test_bernoulli_by_hand():
    # Absent, present, present, absent; of 3 + 2 ham and 1 + 2 spam.
    ham = 3 / 4 * (1 - 3 / 5) * (2 / 5) * (3 / 5) * (1 - 1 / 5)
    spam = 1 / 4 * (1 - 1 / 3) * (2 / 3) * (1 / 3) * (1 - 2 / 3)
    classifier = BernoulliClassifier().fit(ROWS, CLASSES)
    assert np.exp(classifier.predict_joint_log_proba(NEW)[0]) == pytest.approx([ham, spam], 1e-14)
    assert f"{classifier.predict_proba(NEW)[0, 1]:.12f}" == "0.176503812482"


@pytest.fixture(scope="module")
def real(corpus):
    """Distinct real messages and their labels, of which the even ones are for training."""
    pairs = {identity(pair[1]): pair for pair in read_set(corpus("spamassassin"))[::15]}
    labels, mail = zip(*pairs.values(), strict=True)
    return list(mail), np.array(labels)


@pytest.fixture(scope="module")
def matrix(real):
    return MailVectorizer().fit_transform(real[0])


@pytest.mark.parametrize("alpha", [1.0, 0.03])
@pytest.mark.parametrize("name", PAIRS)
def test_the_estimators_match_on_real_vectors(real, matrix, name, alpha):
    # Three classes, and columns that training never saw.
    labels = np.where(np.arange(len(real[1])) % 7, real[1], "other")
    ours, theirs = (kind(alpha=alpha).fit(matrix[::2], labels[::2]) for kind in PAIRS[name])
    expected = theirs.predict_log_proba(matrix)
    assert ours.predict_log_proba(matrix) == pytest.approx(expected, abs=1e-9, rel=0)
    assert list(ours.predict(matrix)) == list(theirs.predict(matrix))


@pytest.mark.parametrize("name", PAIRS)
def test_the_stored_model_matches_on_real_mail(real, name):
    mail, labels = real
    training = list(zip(mail[::2], labels[::2], strict=True))
    ham, spam = ([raw for raw, label in training if label == each] for each in ("ham", "spam"))
    with SpamFilter() as spam_filter:
        spam_filter.learn(ham[:20], spam[:20])
        spam_filter.retrain(name)
        # Mail that is relabelled or forgotten must leave no trace, even in the vocabulary's size.
        spam_filter.learn(spam[20:30], [*ham[20:30], mail[1], mail[3]])
        spam_filter.learn(ham, spam)
        spam_filter.forget([mail[1], mail[3]])
    vectorizer = MailVectorizer()
    theirs = PAIRS[name][1]().fit(vectorizer.fit_transform(mail[::2]), labels[::2])
    expected = theirs.predict_log_proba(vectorizer.transform(mail))
    with SpamFilter() as spam_filter:
        # The first is scored alone, from only the part of the model that it needs.
        results = [spam_filter.classify(mail[0]), *spam_filter.classify_many(mail[1:])]
    scores = np.array([result.score for result in results])
    found = -np.logaddexp(0, np.column_stack([scores, -scores]))
    assert found == pytest.approx(expected, abs=1e-9, rel=0)
