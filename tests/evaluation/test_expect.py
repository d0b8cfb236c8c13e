from spamfilter.config import Config
from spamfilter.evaluation.expect import expected_accuracy
from tests.support.mail import make_many


def test_it_reports_on_the_newest_third_of_each_class(home):
    # All the spam is newer than all the ham, as in most people's folders.
    said = expected_accuracy(iter(make_many("ham", 90)), iter(make_many("spam", 60, 500)), Config())
    assert "learned 100 of your older messages, and judged 50 newer" in said
    assert "Of 20 spam" in said and "and missed 0" in said
    assert "Of 30 ham, it called 0 spam" in said
    assert "1 ham in 10." in said
    assert not home.exists()


def test_copies_do_not_make_up_for_too_little_mail():
    said = expected_accuracy(make_many("ham", 40), make_many("spam", 5) * 10, Config())
    assert "40 ham and 5 spam" in said and "too little" in said
    assert "too little" in expected_accuracy([], [], Config())


def test_the_users_store_is_never_opened(monkeypatch):
    # Opening a store with this name would raise.
    monkeypatch.setenv("SPAMFILTER_STORE", "no store at all")
    config = Config(store="no store at all", spam_cutoff=1.0)
    assert "caught 0 " in expected_accuracy(make_many("ham", 30), make_many("spam", 30), config)
