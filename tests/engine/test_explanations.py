"""An explanation is the score, taken apart."""

import pytest

from spamfilter import SpamFilter
from tests.support.mail import make_many
from tests.support.programs import spamfilter


@pytest.mark.parametrize("classifier", ["fielded", "bernoulli", "multinomial"])
def test_the_clues_add_up_to_the_score(classifier):
    mail = [*make_many("ham", 3, 50), *make_many("spam", 3, 50), b"\nlunch casino casino"]
    with SpamFilter() as spam_filter:
        spam_filter.learn(make_many("ham", 30), make_many("spam", 20))
        spam_filter.retrain(classifier)
        explanations = list(map(spam_filter.explain, mail))
        assert [each.result for each in explanations] == list(spam_filter.classify_many(mail))
    # The baseline is worked out apart from the clues, so a fault in either shows in their sum.
    for result, baseline, fields, clues, *_ in explanations:
        assert baseline + sum(clue.log_odds for clue in clues) == pytest.approx(result.score)
        assert baseline + sum(fields.values()) == pytest.approx(result.score)
        strengths = [abs(clue.log_odds) for clue in clues]
        assert strengths == sorted(strengths, reverse=True)
    body = {clue.text: clue.log_odds for clue in explanations[-1].clues if clue.field == "body"}
    assert body["lunch"] < 0 < body["casino"]


def test_a_batch_keeps_each_messages_strongest_clues():
    mail = [*make_many("ham", 3, 50), b"", *make_many("spam", 3, 50)]
    with SpamFilter() as spam_filter:
        spam_filter.learn(make_many("ham", 30), make_many("spam", 20))
        for short, whole in zip(
            spam_filter.explain_many(mail, 9), map(spam_filter.explain, mail), strict=True
        ):
            assert short[:3] == whole[:3]
            assert len(short.clues) <= 18
            words = [clue for clue in short.clues if clue.field in ("subject", "body")]
            assert set(words) <= set(whole.clues)
            assert bool(words) == bool(short.result.subject)


def test_explain_opens_in_plain_words():
    with SpamFilter() as spam_filter:
        spam_filter.learn(make_many("ham", 30), make_many("spam", 30))
    said = spamfilter("explain", "-", stdin=make_many("spam", 1, 99)[0]).stdout.decode()
    assert said.splitlines()[1].startswith(
        'This looks like spam. What points most to spam is its wording, such as "'
    )
