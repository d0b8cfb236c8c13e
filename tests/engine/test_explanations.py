"""An explanation is the score, taken apart."""

import pytest

from spamfilter import SpamFilter
from tests.support.mail import make_many


@pytest.mark.parametrize("classifier", ["fielded", "bernoulli", "multinomial"])
def test_the_clues_add_up_to_the_score(classifier):
    mail = [*make_many("ham", 3, 50), *make_many("spam", 3, 50), b"\nlunch casino casino"]
    with SpamFilter() as spam_filter:
        spam_filter.learn(make_many("ham", 30), make_many("spam", 20))
        spam_filter.retrain(classifier)
        explanations = list(map(spam_filter.explain, mail))
        assert [each.result for each in explanations] == list(spam_filter.classify_many(mail))
    # The baseline is worked out apart from the clues, so a fault in either shows in their sum.
    for result, baseline, fields, clues in explanations:
        assert baseline + sum(clue.log_odds for clue in clues) == pytest.approx(result.score)
        assert baseline + sum(fields.values()) == pytest.approx(result.score)
        strengths = [abs(clue.log_odds) for clue in clues]
        assert strengths == sorted(strengths, reverse=True)
    body = {clue.text: clue.log_odds for clue in explanations[-1].clues if clue.field == "body"}
    assert body["lunch"] < 0 < body["casino"]
