"""Wrong labels, other filters' marks and unreliable users do the model little harm."""

import json
import random

import pytest

from spamfilter import SpamFilter
from spamfilter.message.identity import identity
from spamfilter.results import Learned, Lesson
from tests.support.mail import as_mbox, make_mail, make_many, read_set
from tests.support.models import labels_of, scores, whole_model, with_rare_words
from tests.support.programs import spamfilter
from tests.support.wrong_labels import OTHER, TRAININGS, clean, outcome, wrapped

HAM, SPAM = make_many("ham", 200), make_many("spam", 200)
MISFILED = make_many("spam", 6, 500)


def standings(spam_filter, messages):
    return [each.standing for each in spam_filter.learned(list(map(identity, messages)))]


@pytest.fixture(scope="module")
def halves(corpus, tmp_path_factory):
    """The two halves of a public set, and the outcome of clean training on the first."""
    mail = read_set(corpus("spamassassin"))
    first, second = mail[: len(mail) // 2], mail[len(mail) // 2 :]
    with SpamFilter(tmp_path_factory.mktemp("clean")) as spam_filter:
        clean(spam_filter, first)
        return first, second, outcome(spam_filter, second)


@pytest.mark.parametrize(
    ("training", "kept"),
    [
        ("One spam in 20 filed as ham", 0.95),
        ("One ham in 100 filed as spam", 0.95),
        ("20 spam taught as ham, one by one", 0.8),
        ("20 ham taught as spam, one by one", 0.95),
        ("Junk with tagged subjects", 0.97),
        ("Junk in SpamAssassin's reports", 0.97),
    ],
)
def test_most_of_the_catch_is_kept_on_real_mail(halves, training, kept):
    first, second, (caught, lost, _) = halves
    with SpamFilter() as spam_filter:
        TRAININGS[training](spam_filter, first)
        now_caught, now_lost, _ = outcome(spam_filter, second)
    assert now_caught >= kept * caught
    # Ham that is taught as spam takes a little of its kind along.
    assert now_lost <= lost + (12 if training.startswith("20 ham") else 3)


def test_a_user_who_labels_backwards_spoils_nothing_and_can_be_taken_back(halves, home):
    first, second, (caught, _, ham_kept) = halves
    with SpamFilter() as spam_filter:
        clean(spam_filter, first)
        before = whole_model(home)
        for label, raw in random.Random(3).sample(second, 30):
            spam_filter.teach([Lesson(raw, OTHER[label], firm=True)], teacher="backwards")
        now_caught, _, now_ham_kept = outcome(spam_filter, second)
    assert now_caught >= 0.95 * caught
    assert now_ham_kept >= 0.95 * ham_kept
    assert b"Forgot 30." in spamfilter("forget", "--taught-by", "backwards").stdout
    assert whole_model(home) == before


def test_misfiled_mail_is_doubted_and_named_until_a_person_settles_it(home, tmp_path):
    (tmp_path / "ham").write_bytes(as_mbox(HAM + MISFILED))
    (tmp_path / "spam").write_bytes(as_mbox(SPAM))
    said = spamfilter("train", "--ham", "ham", "--spam", "spam", cwd=tmp_path).stdout.decode()
    assert "Doubted 6 " in said
    named = [line.strip() for line in said.splitlines() if line.startswith("  ")]
    assert [source.partition("@")[0] for source in named] == [f"ham:{n}" for n in range(201, 207)]
    assert {entry.weight for entry in whole_model(home)[1] if entry.standing == "doubted"} == {0}
    spamfilter("train", "--ham", named[0], "--spam", named[1], cwd=tmp_path)
    with SpamFilter() as spam_filter:
        assert standings(spam_filter, MISFILED) == ["firm"] * 2 + ["doubted"] * 4
        assert spam_filter.classify(MISFILED[0]).verdict == "ham"
        assert spam_filter.status().doubted == 4
        spam_filter.retrain()
        assert standings(spam_filter, MISFILED[:2]) == ["firm"] * 2
        spam_filter.forget(MISFILED)
        assert spam_filter.status().doubted == 0


def test_standings_and_teachers_survive_a_backup(home, tmp_path):
    with SpamFilter() as spam_filter:
        spam_filter.learn(HAM + MISFILED, SPAM)
        spam_filter.learn(make_many("ham", 1, 900))
        spam_filter.teach([Lesson(make_mail("spam", 901), "spam")], teacher="café")
    spamfilter("import", "--home", tmp_path / "new", "-", stdin=spamfilter("export", "-").stdout)
    assert whole_model(tmp_path / "new") == whole_model(home)


def test_no_number_of_firm_labels_moves_the_calibration(home):
    with SpamFilter() as spam_filter:
        spam_filter.learn(HAM, SPAM)
        before = whole_model(home)[0].combiner
        spam_filter.learn(list(map(with_rare_words, make_many("spam", 40, 700))), firm=True)
    assert whole_model(home)[0].combiner == before


def test_a_teacher_cannot_overrule_the_owner():
    with SpamFilter() as spam_filter:
        spam_filter.learn(HAM[:1])
        spam_filter.teach([Lesson(HAM[0], "spam", firm=True)], teacher="someone")
        assert spam_filter.learned([identity(HAM[0])]) == [Learned("ham", "firm")]


def test_a_report_teaches_its_original_and_is_scored_as_it_is_shown(home, tmp_path):
    with SpamFilter(home) as reports, SpamFilter(tmp_path / "plain") as plain:
        reports.learn(HAM[:30], list(map(wrapped, SPAM[:1])), firm=False)
        plain.learn(HAM[:30], SPAM[:1], firm=False)
        assert scores(home) == scores(tmp_path / "plain")
        assert reports.classify(wrapped(SPAM[0])).subject == "*****SPAM*****"
        assert reports.forget([wrapped(SPAM[0])]).forgotten == 1


def test_forwards_are_refused_as_spam_unless_their_attachments_are_asked_for():
    forwards = as_mbox(
        b"From: colleague@example.org\nSubject: Fwd\nContent-Type: multipart/mixed; boundary=b\n\n"
        b"--b\n\nIs this spam?\n--b\nContent-Type: message/rfc822\n\n%s\n--b--\n" % raw
        for raw in SPAM[:3]
    )
    assert b"--attached" in spamfilter("train", "--spam", "-", stdin=forwards, status=1).stderr
    assert json.loads(spamfilter("status", "--json").stdout)["spam"] == 0
    spamfilter("train", "--attached", "--spam", "-", stdin=forwards + as_mbox(HAM[:1]))
    with SpamFilter() as spam_filter:
        assert labels_of(spam_filter, list(map(identity, SPAM[:3] + HAM[:1]))) == ["spam"] * 3 + [
            None
        ]
    assert b"Forgot 3." in spamfilter("forget", "--attached", "-", stdin=forwards).stdout


def test_five_corrections_turn_a_list_and_one_rescue_lifts_that(home):
    user = "someone"
    posts = [b"List-Id: <talk.example.org>\n" + with_rare_words(raw, 300) for raw in HAM]
    with SpamFilter() as site:
        site.learn(posts[:150] + make_many("ham", 150, 300), SPAM)
    before = scores(home, user=user)
    with SpamFilter(user=user) as spam_filter:
        for raw in posts[150:155]:
            spam_filter.learn(spam=raw)
        assert {each.verdict for each in spam_filter.classify_many(posts[160:])} == {"spam"}
        others = spam_filter.classify_many(make_many("ham", 20, 900))
        assert "spam" not in {each.verdict for each in others}
        result, baseline, _, clues, *_ = spam_filter.explain(posts[160])
        assert (clues[0].field, clues[0].text) == ("source", "talk.example.org")
        assert baseline + sum(clue.log_odds for clue in clues) == pytest.approx(result.score)
        spam_filter.learn(ham=posts[155])
        assert spam_filter.classify(posts[160]).score < result.score - 10
        spam_filter.forget(posts[150:156])
    assert scores(home, user=user) == before


def test_a_new_kind_of_good_mail_vouches_for_itself(corpus):
    # Here only spam has headers, until half-way through the ham.
    mail = read_set(corpus("spamassassin"))[2000:4500] + read_set(corpus("enron1"))[:2000]
    with SpamFilter() as spam_filter:
        assert clean(spam_filter, mail).training.doubted < 10


def test_a_teacher_cannot_wipe_out_what_others_taught(home):
    with SpamFilter() as spam_filter:
        spam_filter.learn(HAM[:30], SPAM[:30])
        before = whole_model(home)
        taught = spam_filter.teach([Lesson(raw, "ham") for raw in SPAM[:30]], teacher="someone")
    assert taught.training.outranked == 30
    assert whole_model(home) == before


def test_a_folder_corrects_another_folder_but_not_a_person():
    mail = list(map(with_rare_words, make_many("ham", 3, 600)))
    with SpamFilter() as spam_filter:
        spam_filter.learn(HAM + mail, SPAM)
        spam_filter.learn(spam=mail[0])
        assert spam_filter.learn(spam=mail).relabelled == 2
        assert "ham" not in {each.verdict for each in spam_filter.classify_many(mail)}
        training = spam_filter.learn(ham=mail)
        assert (training.relabelled, training.outranked) == (2, 1)


@pytest.mark.parametrize(("was", "now"), [("spam", "ham"), ("ham", "spam")])
def test_the_next_newsletter_follows_a_persons_corrections(was, now):
    template = with_rare_words(make_mail(was, 800), 150)
    issues = [template + b"number%d\n" % number for number in range(3)]
    with SpamFilter() as spam_filter:
        spam_filter.learn(HAM, SPAM)
        assert spam_filter.classify(issues[2]).verdict == was
        for raw in issues[:2]:
            spam_filter.learn(**{now: raw})
            assert spam_filter.classify(b"Received: by mx.example.org\n" + raw).verdict != was
        assert spam_filter.classify(issues[2]).verdict != was


def test_the_message_that_carries_a_small_class_is_not_doubted():
    with SpamFilter() as spam_filter:
        assert spam_filter.learn(make_many("ham", 2000), make_many("spam", 60)).doubted == 0
        results = spam_filter.classify_many(make_many("spam", 20, 9000))
        assert {each.verdict for each in results} == {"spam"}
