"""A model with little of one class must not pay for its catch with good mail."""

import pytest

from spamfilter import SpamFilter
from spamfilter.engine.status import ENOUGH_MESSAGES
from tests.support.mail import make_mail, make_many, read_set
from tests.support.models import learn, whole_model


@pytest.mark.parametrize("name", ["spamassassin", "enron1", "enron2"])
@pytest.mark.parametrize(("ham", "spam"), [(15, 300), (50, 200), (100, 400)])
def test_little_ham_beside_much_spam_loses_little_ham(corpus, name, ham, spam):
    mail = read_set(corpus(name))
    past, coming = mail[: len(mail) * 2 // 3], mail[len(mail) * 2 // 3 :][:700]

    def labelled(wanted, some):
        return [raw for label, raw in some if label == wanted]

    with SpamFilter() as spam_filter:
        spam_filter.learn(labelled("ham", past)[-ham:], labelled("spam", past)[-spam:])
        lost, caught = (
            [each.verdict == "spam" for each in spam_filter.classify_many(labelled(label, coming))]
            for label in ("ham", "spam")
        )
    assert sum(lost) <= 0.01 * len(lost)
    assert ham < ENOUGH_MESSAGES or sum(caught) >= 0.3 * len(caught)


def test_ham_is_weighed_again_once_there_is_enough_spam(home, tmp_path):
    ham, spam = make_many("ham", 100), make_many("spam", ENOUGH_MESSAGES)
    for folder in (home, tmp_path / "rebuilt"):
        learn(folder, ham, spam[:3])
        learn(folder, spam=spam[3:])
    with SpamFilter(tmp_path / "rebuilt") as spam_filter:
        spam_filter.retrain()
    assert whole_model(home) == whole_model(tmp_path / "rebuilt")


@pytest.mark.parametrize(("ham", "spam"), [(1, 200), (3, 10), (5, 40), (40, 200)])
def test_a_correction_passes_a_raised_cut_off(ham, spam):
    missed = make_mail("ham", 900)
    with SpamFilter() as spam_filter:
        spam_filter.learn(make_many("ham", ham), make_many("spam", spam))
        for raw in (missed, make_mail("spam", 900)):
            spam_filter.learn(spam=raw)
            assert spam_filter.classify(raw).verdict == "spam"
        assert spam_filter.status().spam_cutoff > 0.99
