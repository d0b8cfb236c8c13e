"""The review list as it is scored again, and answers that are carried out late."""

import itertools
import shutil

import pytest

from spamfilter import SpamFilter
from spamfilter.accounts.answers.pending import Clerk, note_answer, pending_answers
from spamfilter.accounts.answers.review import ReviewList
from spamfilter.accounts.register import Account, save_accounts
from spamfilter.engine.senders.editing import listing_of, set_listing
from spamfilter.errors import SpamfilterError
from spamfilter.message.identity import identity
from tests.support.faults import crashes
from tests.support.folders import command, deliver, make_maildir, refile
from tests.support.mail import as_mbox
from tests.support.person import HAM, SPAM
from tests.support.unsure import make_unsure

OFFER = make_unsure("Cruise")


@pytest.fixture
def spam_filter(home):
    with SpamFilter(home) as opened:
        yield opened


def listed(spam_filter):
    return [(each.concern, each.result.subject) for each in ReviewList(spam_filter).whole()]


def noted(home, raw, label, allows=False):
    return note_answer(str(home), identity(raw), label, allows)


@pytest.mark.parametrize(
    ("place", "label", "after"),
    [
        ("inbox", "ham", []),
        ("inbox", "spam", []),
        ("junk", "ham", [("possibly good", "Cruise")]),
        ("junk", "spam", []),
    ],
)
def test_an_answer_settles_near_copies_too(person, spam_filter, place, label, after):
    for raw in (OFFER, make_unsure("Cruise", 1)):
        deliver(getattr(person, place), raw)
    person.run()
    assert len(listed(spam_filter)) == 2
    Clerk(spam_filter).carry_out(noted(person.home, OFFER, label))
    assert listed(spam_filter) == after


def test_spam_that_a_round_let_stay_is_listed_and_deleted_mail_is_not(person, spam_filter):
    _, deleted = (deliver(person.inbox, raw) for raw in (SPAM, OFFER))
    person.sync()
    deleted.unlink()
    assert [each.result.verdict for each in ReviewList(spam_filter).whole()] == ["spam"]


def test_a_folder_out_of_reach_is_named_and_the_rest_is_listed(person):
    deliver(person.junk, HAM)
    deliver(person.inbox, OFFER)
    person.run()
    shutil.rmtree(person.junk)
    said = command("review", status=1)
    assert "Cruise" in said and f"Cannot read {person.junk}" in said


@pytest.mark.parametrize("kind", ["maildir", "mbox", "imap"])
def test_an_answer_can_be_undone_and_given_the_other_way(make_sorted, request, home, kind):
    mail = make_sorted(kind)
    # Opened only now that there are settings.
    spam_filter = request.getfixturevalue("spam_filter")
    clerk = Clerk(spam_filter)
    mail.deliver(OFFER)
    mail.sort()
    answer = noted(home, OFFER, "spam")
    clerk.carry_out(answer)
    assert mail.places(OFFER) == ["junk"]
    clerk.take_back(answer)
    assert listed(spam_filter) == [("unsure", "Cruise")]
    answer = noted(home, OFFER, "ham", allows=True)
    clerk.carry_out(answer)
    assert (mail.places(OFFER), mail.held(OFFER)) == (["inbox"], "firm ham")
    assert "@" in command("allow")
    clerk.take_back(answer)
    assert (mail.held(OFFER), "@" in command("allow")) == (None, False)


def test_mail_to_two_accounts_is_asked_about_once_and_moved_in_both(person, spam_filter, tmp_path):
    inbox, junk = make_maildir(tmp_path / "work"), make_maildir(tmp_path / "work-junk")
    first = Account("home", str(person.inbox), str(person.junk))
    save_accounts(str(person.home), [first, Account("work", str(inbox), str(junk))])
    person.run()
    files = deliver(person.inbox, OFFER), deliver(inbox, OFFER)
    person.run()
    assert listed(spam_filter) == [("unsure", "Cruise")]
    Clerk(spam_filter).carry_out(noted(person.home, OFFER, "spam"))
    assert person.find(files[0], person.junk) and person.find(files[1], junk)


@pytest.mark.parametrize("history_days", [0, 400])
def test_a_late_answer_gives_way_to_what_the_person_has_done_since(person, history_days):
    (person.home / "config.toml").write_text(f"history_days = {history_days}\n")
    file = deliver(person.inbox, OFFER)
    person.run()
    noted(person.home, OFFER, "ham")
    file = refile(file, person.junk)
    person.run()
    command("review")
    assert (person.held(OFFER), file.exists()) == ("firm spam", True)
    assert not pending_answers(str(person.home))


@pytest.mark.parametrize("history_days", [0, 400])
def test_the_answer_after_an_undo_that_failed_prevails(make_sorted, home, server, history_days):
    server.make_home(home)
    with open(home / "config.toml", "a") as settings:
        settings.write(f"\nhistory_days = {history_days}\n")
    mail = make_sorted("maildir")
    mail.deliver(OFFER)
    mail.sort()
    with SpamFilter(home) as spam_filter:
        clerk, mistake = Clerk(spam_filter), noted(home, OFFER, "spam")
        clerk.carry_out(mistake)
        server.kill()
        with pytest.raises(SpamfilterError, match="was not undone"):
            clerk.take_back(mistake)
    noted(home, OFFER, "ham")
    server.start()
    command("review")
    assert (mail.places(OFFER), mail.held(OFFER)) == (["inbox"], "firm ham")


def test_mail_in_the_unsure_folder_leaves_it_and_returns_on_undo(person, spam_filter):
    unsure = person.inbox / ".Unsure"
    save_accounts(
        str(person.home), [Account("mine", *map(str, (person.inbox, person.junk, unsure)))]
    )
    file, clerk = deliver(person.inbox, OFFER), Clerk(spam_filter)
    for label, folder in (("spam", person.junk), ("ham", person.inbox)):
        person.run()
        assert person.find(file, unsure) and listed(spam_filter) == [("unsure", "Cruise")]
        clerk.carry_out(answer := noted(person.home, OFFER, label))
        person.run()
        assert person.find(file, folder) and person.held(OFFER) == f"firm {label}"
        clerk.take_back(answer)
    assert person.find(file, unsure) and not person.held(OFFER)


@pytest.mark.parametrize("is_sorted", [False, True])
def test_an_answer_never_changes_a_file_of_thunderbird(person, tmp_path, is_sorted):
    indexed = tmp_path / "Junk"
    indexed.touch()
    indexed.with_suffix(".msf").touch()
    junk = str(person.junk) if is_sorted else ""
    save_accounts(str(person.home), [Account("mine", str(person.inbox), junk, spam=[str(indexed)])])
    person.run()
    indexed.write_bytes(as_mbox([OFFER]))
    person.run()
    noted(person.home, OFFER, "ham")
    command("review")
    person.run()
    assert (person.held(OFFER), indexed.read_bytes()) == ("firm ham", as_mbox([OFFER]))


def test_undoing_an_answer_whose_move_failed_takes_back_its_label(person, spam_filter):
    file = deliver(person.inbox, OFFER)
    person.run()
    shutil.rmtree(person.junk)
    person.junk.write_text("not mail")
    clerk, answer = Clerk(spam_filter), noted(person.home, OFFER, "spam")
    with pytest.raises(SpamfilterError, match="Your answer is kept"):
        clerk.carry_out(answer)
    assert (person.held(OFFER), pending_answers(str(person.home))) == ("firm spam", [answer])
    clerk.take_back(answer)
    assert (person.held(OFFER), file.read_bytes()) == (None, OFFER)


@pytest.mark.parametrize(("kind", "first"), [("maildir", "review"), ("mbox", "run")])
def test_a_crash_at_any_step_loses_neither_the_mail_nor_the_answer(make_sorted, home, kind, first):
    def carry_out(answer):
        with SpamFilter(home) as spam_filter:
            Clerk(spam_filter).carry_out(answer)

    mail = make_sorted(kind)
    for step in itertools.count():
        raw = make_unsure(f"Number {step}")
        mail.deliver(raw, to=mail.junk)
        mail.sort()
        has_crashed = crashes(step, carry_out, noted(home, raw, "ham"))
        command(first)
        command("review")
        assert (mail.places(raw), mail.held(raw)) == (["inbox"], "firm ham"), step
        assert not pending_answers(str(home))
        if not has_crashed:
            break
    assert step > 3


@pytest.mark.parametrize("before", [None, "blocked", "allowed"])
def test_the_undo_command_takes_back_an_allowing(person, spam_filter, before):
    home, address = str(person.home), "ann@friend.example"
    raw = b"From: ann@friend.example\nSubject: zebra\n\nquartz\n"
    deliver(person.inbox, raw)
    person.run()
    set_listing(home, address, before)
    Clerk(spam_filter).carry_out(noted(home, raw, "ham", allows=True))
    assert listing_of(home, address) == "allowed"
    assert (f"Allowed {address}: you said so" in command("history")) == (before != "allowed")
    assert (address in command("undo")) == (before != "allowed")
    assert (listing_of(home, address), person.held(raw)) == (before, None)
