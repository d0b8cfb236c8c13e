"""What training promises, on each store."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from spamfilter import SpamFilter
from spamfilter.config import Config
from spamfilter.errors import ConfigError
from spamfilter.message.identity import identity
from spamfilter.message.stamp import stamp
from spamfilter.results import Forgetting, Result, Training
from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.models import (
    HAM,
    SPAM,
    UNSEEN,
    commit,
    labels_of,
    learn,
    scores,
    set_limit,
    store_of,
    whole_model,
    with_rare_words,
)
from tests.support.programs import spamfilter

ADDED_HEADERS = (
    b"Status: RO\nX-Status: A\nX-UID: 7\nX-Keywords: Junk\nX-Mozilla-Status: 0001\n"
    b"X-GM-THRID: 15\nX-Gmail-Labels: Spam\nX-Spam-Status: Yes, score=9\nX-Spam-Level: ***\n"
    b"X-Bogosity: Spam, tests=bogofilter\n"
)


@pytest.fixture
def spam_filter(each_home):
    with SpamFilter(each_home) as opened:
        yield opened


def labels(spam_filter, messages):
    return labels_of(spam_filter, [identity(raw) for raw in messages])


def test_reading_creates_nothing(home):
    assert scores(home) == [0] * len(UNSEEN)
    with SpamFilter(home) as spam_filter:
        assert spam_filter.forget(HAM) == Forgetting(0, len(HAM))
    assert not home.exists()


def test_a_wrong_classifier_creates_nothing(home):
    with SpamFilter(home) as spam_filter, pytest.raises(ConfigError, match="no classifier"):
        spam_filter.retrain("bogus")
    assert not home.exists()


def test_learning_again_changes_nothing(spam_filter, each_home):
    assert spam_filter.learn(HAM, SPAM) == Training(new=60)
    with store_of(each_home) as store:
        before = store.read().header
        assert spam_filter.learn(HAM + HAM[:2], SPAM) == Training(known=62)
        assert store.read().header == before


@pytest.mark.parametrize("header", [b"Message-ID: <same@example.org>\n", b""])
def test_message_id_does_not_make_two_messages_one(spam_filter, header):
    pair = [header + b"Subject: hello\n\n" + body for body in (b"one\n", b"two\n")]
    assert spam_filter.learn(pair) == Training(new=2)


def test_a_message_is_the_same_after_stamping_delivery_and_filing(spam_filter):
    raw = HAM[0] + b"From here on, a line that an mbox quotes.\n"
    copies = [
        stamp(raw, Result("spam", 1.0, 9.0)),
        b"Return-Path: <a@example.org>\nReceived: by mx; 1 Jan 2024 00:00 +0000\n" + raw,
        ADDED_HEADERS + raw,
        raw.replace(b"\n", b"\r\n"),
        as_mbox([raw]),
    ]
    spam_filter.learn([raw])
    assert spam_filter.learn(copies) == Training(known=len(copies))
    assert spam_filter.forget(copies) == Forgetting(1, 0)


def test_headers_of_mailboxes_and_filters_are_never_tokens(each_home, tmp_path):
    learn(each_home, HAM, [ADDED_HEADERS + raw for raw in SPAM])
    learn(tmp_path / "plain", HAM, SPAM)
    assert whole_model(each_home) == whole_model(tmp_path / "plain")


def test_forgetting_unknown_mail_says_so(each_home):
    learn(each_home, HAM, SPAM)
    before = whole_model(each_home)
    said = spamfilter("forget", "-", stdin=UNSEEN[0]).stdout
    assert b"1 never learned. Nothing changed" in said
    assert whole_model(each_home) == before


def test_mail_given_as_both_is_learned_as_neither(spam_filter):
    assert spam_filter.learn(HAM[:2], [HAM[0], SPAM[0]]) == Training(new=2, conflicting=1)
    assert labels(spam_filter, [*HAM[:2], SPAM[0]]) == [None, "ham", "spam"]


@pytest.mark.parametrize(("given", "lacking"), [("ham", "spam"), ("spam", "ham")])
def test_one_class_gives_no_verdict(spam_filter, given, lacking):
    spam_filter.learn(**{given: make_many(given, 30)})
    results = spam_filter.classify_many(UNSEEN + SPAM)
    assert {(each.verdict, each.reason) for each in results} == {
        ("unsure", f"no-{lacking}-learned")
    }
    assert f"No {lacking} has been learned" in spam_filter.status().advice


def test_relabelling_equals_forgetting_and_learning_anew(spam_filter, each_home, tmp_path):
    with SpamFilter(tmp_path / "other") as other:
        for each in (spam_filter, other):
            each.learn(HAM, SPAM)
        assert spam_filter.learn(spam=HAM[:3], firm=True) == Training(relabelled=3)
        other.forget(HAM[:3])
        other.learn(spam=HAM[:3], firm=True)
    assert whole_model(each_home) == whole_model(tmp_path / "other")


@pytest.mark.parametrize("was_learned", [False, True])
@pytest.mark.parametrize(("wrong", "right"), [("spam", "ham"), ("ham", "spam")])
def test_a_corrected_message_gets_its_label_as_its_verdict(spam_filter, wrong, right, was_learned):
    raw = with_rare_words(make_mail(wrong, 777), 5)
    spam_filter.learn(make_many("ham", 150), make_many("spam", 150))
    if was_learned:
        spam_filter.learn(**{wrong: [raw]})
    assert spam_filter.classify(raw).verdict == wrong
    spam_filter.learn(**{right: [raw]})
    assert spam_filter.classify(raw).verdict == right


@pytest.mark.parametrize("classifier", ["fielded", "multinomial", "bernoulli"])
def test_corrections_hold_together_at_any_cut_offs_and_are_forgotten_exactly(home, classifier):
    config = Config(ham_cutoff=0.999, spam_cutoff=0.999)
    ham, spam = make_many("spam", 5, start=500), make_many("ham", 5, start=500)
    with SpamFilter(home, config=config) as spam_filter:
        spam_filter.retrain(classifier)
        spam_filter.learn(HAM, SPAM)
        before = scores(home)
        spam_filter.learn(ham, spam, firm=True)
        verdicts = [result.verdict for result in spam_filter.classify_many(ham + spam)]
        assert verdicts == ["ham"] * 5 + ["spam"] * 5
        spam_filter.forget(ham + spam)
    assert scores(home) == before


def test_a_failure_while_reading_mail_learns_nothing(spam_filter):
    def broken():
        yield from SPAM
        raise OSError("the disk went away")

    with pytest.raises(OSError, match="went away"):
        spam_filter.learn(HAM, broken())
    assert labels(spam_filter, HAM + SPAM) == [None] * 60


def test_a_commit_that_fails_halfway_changes_nothing(each_home):
    learn(each_home, HAM, SPAM)
    before = whole_model(each_home)

    def entries():
        yield from (before[1][0]._replace(identity=b"%16d" % number) for number in range(1200))
        raise KeyboardInterrupt

    with store_of(each_home) as store, pytest.raises(KeyboardInterrupt), store.writing():
        header = store.read().header
        commit(store, header, entries(), store.oldest(5))
    assert whole_model(each_home) == before
    assert learn(each_home, UNSEEN[:1]).new == 1


def test_a_writer_holds_up_other_writers_but_no_reader(each_home):
    learn(each_home, HAM, SPAM)
    expected = scores(each_home)
    with ThreadPoolExecutor() as pool:
        with store_of(each_home) as store, store.writing():
            waiting = pool.submit(learn, each_home, UNSEEN[:1])
            assert pool.submit(scores, each_home).result(10) == expected
            assert b'"ham": 30' in spamfilter("status", "--json").stdout
            assert not waiting.done()
        assert waiting.result(10).new == 1


def test_one_message_learned_by_many_at_once_counts_once(each_home):
    start = threading.Barrier(6)

    def teach(_):
        start.wait()
        return learn(each_home, HAM[:1], SPAM[:1]).new

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(teach, range(6))) == 2
    assert whole_model(each_home)[0].messages == [1, 1]


def test_users_are_kept_apart(each_home):
    learn(each_home, HAM, SPAM)
    site = scores(each_home)
    for user in ("../model", "site", "a:*"):
        assert learn(each_home, SPAM, HAM, user=user).new == 60
        assert scores(each_home, user=user) != site
    assert scores(each_home) == site


def test_the_oldest_expire(each_home):
    set_limit(each_home, 60)
    learn(each_home, HAM, SPAM)
    assert learn(each_home, UNSEEN[:4], UNSEEN[4:]) == Training(new=8, expired=8)
    with SpamFilter(each_home) as spam_filter:
        assert labels(spam_filter, HAM) == [None] * 4 + ["ham"] * 26
        assert labels(spam_filter, SPAM) == [None] * 4 + ["spam"] * 26
    assert whole_model(each_home)[0].messages == [30, 30]


def test_too_large_a_folder_leaves_its_newest_however_often_it_is_learned(each_home):
    set_limit(each_home, 20)
    assert learn(each_home, HAM, SPAM) == Training(new=60, expired=40)
    first = whole_model(each_home)
    assert {entry.identity for entry in first[1]} == set(map(identity, HAM[20:] + SPAM[20:]))
    learn(each_home, HAM, SPAM)
    assert whole_model(each_home) == first


def test_a_lowered_limit_applies_at_the_next_training_and_not_at_delivery(each_home):
    learn(each_home, HAM, SPAM)
    set_limit(each_home, 10)
    scores(each_home)
    assert whole_model(each_home)[0].messages == [30, 30]
    assert learn(each_home, HAM[-1:]) == Training(known=1, expired=50)
    assert whole_model(each_home)[0].messages == [5, 5]


def test_retraining_needs_no_mail_and_can_be_undone(spam_filter, each_home):
    spam_filter.learn(HAM, SPAM)
    before = scores(each_home)
    spam_filter.retrain("bernoulli")
    assert scores(each_home) != before
    with pytest.raises(ConfigError, match="no classifier"):
        spam_filter.retrain("unheard-of")
    spam_filter.retrain("fielded")
    assert scores(each_home) == before


def test_stemming_stays_with_the_model(spam_filter):
    spam_filter.learn(HAM, stemming="english")
    spam_filter.learn(spam=SPAM)
    assert spam_filter.status().stemming == "english"
    with pytest.raises(ConfigError, match="stemming"):
        spam_filter.learn(UNSEEN, stemming="german")


def test_a_reader_that_missed_many_commits_catches_up(spam_filter, each_home):
    spam_filter.learn(HAM, SPAM)
    spam_filter.classify(HAM[0])
    learn(each_home, spam=UNSEEN[:1])
    with store_of(each_home) as store:
        for _ in range(70):
            with store.writing():
                header = store.read().header
                commit(store, header)
    assert [spam_filter.classify(raw).score for raw in UNSEEN] == scores(each_home)


@pytest.mark.parametrize("first", ["ham", "spam"])
def test_one_class_after_the_other_is_the_same_as_both_together(first, each_home, tmp_path):
    folders = {"ham": HAM, "spam": SPAM}
    with SpamFilter(tmp_path / "together") as together, SpamFilter(each_home) as in_turn:
        together.learn(**folders)
        in_turn.learn(**{first: folders.pop(first)})
        in_turn.learn(**folders)
    assert scores(each_home) == scores(tmp_path / "together")
