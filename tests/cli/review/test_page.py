import pytest

from spamfilter import SpamFilter
from spamfilter.accounts.answers.review import ReviewList
from spamfilter.cli.review.page import make_page
from tests.support.mail import make_many


def marked_words(home, ham_word, spam_word, text, stemming=None):
    def with_word(label, word):
        return [raw.replace(b"\n\n", f"\n\n{word} ".encode()) for raw in make_many(label, 30)]

    class OneMessage(ReviewList):
        def message(self, copy):
            return f"Content-Type: text/plain; charset=utf-8\n\n{text}\n".encode()

    with SpamFilter(home) as spam_filter:
        spam_filter.learn(
            with_word("ham", ham_word), with_word("spam", spam_word), stemming=stemming
        )
        body = make_page(OneMessage(spam_filter), None).body
    return {(body.text[start:end], label) for start, end, label in body.marks}


@pytest.mark.parametrize(
    ("ham", "spam", "text", "stemming", "expected"),
    [
        ("tulips", "rolex", "zzz, Tulips! qqq (ROLEX)", None, ("Tulips", "ROLEX")),
        ("réunion", "выигрыш", "zzz RÉUNION, «Выигрыш»", None, ("RÉUNION", "Выигрыш")),
        ("会议", "发票", "明天会议。请开发票吧", None, ("会议", "发票")),
        ("walked", "gambles", "zzz walking qqq gambling", "english", ("walking", "gambling")),
    ],
)
def test_the_words_that_weighed_most_are_marked_as_written(
    home, ham, spam, text, stemming, expected
):
    found = marked_words(home, ham, spam, text, stemming)
    assert found == set(zip(expected, ("ham", "spam"), strict=True))
