"""scikit-learn adapters: raw mail to a sparse matrix, and the two textbook classifiers."""

from spamfilter.estimators.classifiers import BernoulliClassifier, MultinomialClassifier
from spamfilter.estimators.vectorizer import MailVectorizer

__all__ = ["BernoulliClassifier", "MailVectorizer", "MultinomialClassifier"]
