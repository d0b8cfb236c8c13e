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
