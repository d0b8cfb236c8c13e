"""A short form of the `month` benchmark."""

from tests.support.mail import read_set
from tests.support.month import HABITS, live_month


def test_opening_and_deleting_spam_catches_nearly_as_much_as_dragging_it(corpus, tmp_path):
    mails = read_set(corpus("spamassassin"))[::6]
    past, month = mails[: len(mails) // 2], mails[len(mails) // 2 :]
    drags, deletes = (
        live_month(tmp_path / name, past, month, HABITS[name])
        for name in ("drags", "opens and deletes")
    )
    assert drags.spam_caught > 0.6 * drags.spam
    assert deletes.spam_caught >= 0.85 * drags.spam_caught
    assert max(drags.ham_junked, deletes.ham_junked) <= 0.005 * drags.ham


def test_ten_answers_a_week_help_someone_who_does_nothing_else(corpus, tmp_path):
    mails = read_set(corpus("enron1"))[:2600:2]
    past, month = mails[:130], mails[130:]
    idle, reviewing = (
        live_month(tmp_path / str(review), past, month, HABITS["keeps everything"], review=review)
        for review in (None, "first listed")
    )
    assert reviewing.spam_caught > 1.1 * idle.spam_caught
    assert reviewing.ham_junked <= 0.005 * idle.ham


def test_spam_that_is_kept_does_not_become_ham_while_ham_is_scarce(corpus, tmp_path):
    mails = read_set(corpus("spamassassin"))
    past, month = mails[:600], mails[600:3600:4]
    outcome = live_month(tmp_path, past, month, HABITS["keeps everything"])
    assert outcome.spam_caught > 0.05 * outcome.spam
    assert outcome.ham_junked <= 0.005 * outcome.ham
