"""A person's word on a message of the review list, and taking it back."""

import itertools

import pytest

from spamfilter import SpamFilter
from spamfilter.accounts.answers.answering import answer
from spamfilter.accounts.answers.review import review_list
from spamfilter.accounts.answers.undo import undo
from spamfilter.mailboxes import Mark
from spamfilter.message.identity import identity
from tests.support.faults import crashes
from tests.support.folders import deliver, refile
from tests.support.person import HAM, SPAM, UNSURE
from tests.support.sorted_mail import history


def marks(mail, folder):
    with mail.open(folder) as mailbox:
        return [listed.marks for listed in mailbox.listing()]


@pytest.mark.parametrize(
    ("raw", "start", "label", "end"),
    [(UNSURE, "inbox", "spam", "junk"), (HAM, "junk", "ham", "inbox")],
    ids=["unsure", "possibly good"],
)
def test_an_answer_teaches_and_moves_and_can_be_taken_back(
    make_sorted, kind, raw, start, label, end
):
    mail = make_sorted(kind)
    mail.deliver(raw, to=getattr(mail, start))
    mail.sort()
    copy = mail.question(raw)
    assert list(map(identity, mail.fetch(copy))) == [identity(raw)]
    act = mail.answer(copy, label, raw)
    assert (mail.places(raw), mail.held(raw)) == ([end], f"firm {label}")
    assert marks(mail, getattr(mail, end)) == [Mark.NONE]
    entries = history("--limit", 2)
    assert [(each["command"], each["action"]) for each in entries] == [
        ("review", "learned"),
        ("review", "moved"),
    ]
    assert mail.identities(entries[0]["source"]) == [identity(raw)]
    mail.undo(act)
    assert mail.question(raw)
    mail.sort()
    assert (mail.places(raw), mail.held(raw)) == ([start], None)
    mail.answer(copy, label, raw)
    assert "Learned 0 new and relabelled 0" in mail.sort()
    assert (mail.places(raw), mail.held(raw)) == ([end], f"firm {label}")


def test_ham_stays_and_loses_its_keyword_even_without_a_history(make_sorted, home):
    mail = make_sorted("imap")
    with open(home / "config.toml", "a") as settings:
        settings.write("history_days = 0\n")
    mail.deliver(UNSURE)
    mail.sort()
    assert marks(mail, mail.inbox) == [Mark.UNSURE]
    act = mail.answer(mail.question(UNSURE), "ham", UNSURE)
    assert (marks(mail, mail.inbox), act.moves) == ([Mark.NONE], [])
    assert mail.undo(act).labels == 1
    mail.sort()
    assert mail.question(UNSURE) and marks(mail, mail.inbox) == [Mark.UNSURE]


def test_the_answer_is_the_last_word_on_mail_that_was_moved_meanwhile(make_sorted):
    mail = make_sorted("maildir")
    mail.deliver(UNSURE)
    mail.sort()
    copy = mail.question(UNSURE)
    mail.drag(UNSURE, mail.inbox, mail.junk)
    mail.answer(copy, "ham", UNSURE)
    mail.sort()
    assert (mail.places(UNSURE), mail.held(UNSURE)) == (["inbox"], "firm ham")


def test_a_doubted_label_is_settled_and_its_mail_leaves_the_archive(person):
    file = deliver(person.inbox, SPAM, "S")
    person.sync()
    file = refile(file, person.archive, "S")
    person.sync()
    with SpamFilter() as spam_filter:
        ((concern, copy, *_),) = review_list(spam_filter)
        act = answer(spam_filter, copy, "spam", SPAM)
        assert (concern, person.held(SPAM)) == ("doubted", "firm spam")
        assert person.find(file, person.junk) and not review_list(spam_filter)
        undo(spam_filter, act)
    person.run()
    assert file.exists() and person.held(SPAM) == "doubted ham"
    assert [concern for concern, _ in person.questions()] == ["doubted"]


@pytest.mark.parametrize("then", ["again", "round"])
def test_a_crash_at_any_step_leaves_the_message_once(make_sorted, then):
    mail = make_sorted("mbox")
    for step in itertools.count(1, 4):
        raw = HAM.replace(b"Subject:", b"Subject: %d" % step)
        mail.deliver(raw, to=mail.junk)
        mail.sort()
        copy = mail.question(raw)
        crashed = crashes(step, mail.answer, copy, "ham", raw)
        if then == "again":
            mail.answer(copy, "ham", raw)
            assert (mail.places(raw), mail.held(raw)) == (["inbox"], "firm ham")
        mail.sort()
        assert len(mail.places(raw)) == 1
        if not crashed:
            break
    assert step > 10


def test_an_answer_that_moves_nothing_has_a_source(make_sorted, kind, home):
    mail = make_sorted(kind)
    mail.deliver(HAM, to=mail.junk)
    mail.sort()
    (home / "history.db").unlink()  # As if it had been learned among many, and never named.
    mail.answer(mail.question(HAM), "spam", HAM)
    assert mail.identities(history("--limit", 1)[0]["source"]) == [identity(HAM)]
