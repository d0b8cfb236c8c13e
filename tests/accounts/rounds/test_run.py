"""`run`: sorting every account that `init` recorded."""

import itertools
import shutil

import pytest

from spamfilter.accounts.register import Account, load_accounts
from spamfilter.accounts.rounds.database import view_state
from spamfilter.errors import ConfigError
from spamfilter.results import Training
from tests.support.faults import crashes
from tests.support.folders import command, deliver, make_maildir, refile, snapshot
from tests.support.mail import make_mail
from tests.support.person import HAM, SPAM, UNSURE, key_of, stamped


@pytest.fixture
def work(person, tmp_path):
    """A second account."""
    inbox = make_maildir(tmp_path / "work")
    make_maildir(inbox / ".Spam")
    command("init", inbox, "--yes")
    return inbox


def test_it_moves_spam_and_tells_what_it_did(person):
    ham, unsure, spam = (deliver(person.inbox, raw) for raw in (HAM, UNSURE, SPAM))
    deliver(person.archive, make_mail("ham", 901))
    report = person.run()
    assert ham.exists() and unsure.exists() and person.find(spam, person.junk)
    ((source, result, destination),) = report.moved
    assert (key_of(spam) in source, result.verdict, destination) == (True, "spam", str(person.junk))
    assert (report.learned, report.left) == ({"ham": 1}, {"ham": 61, "unsure": 1})


def test_a_dry_run_changes_nothing(person, home):
    spam = deliver(person.inbox, SPAM)
    deliver(person.archive, HAM)
    before = snapshot(person.inbox), (home / "sync.db").read_bytes()
    said = command("run", "--dry-run")
    assert f"{spam}  " in said and "Would move 1 spam" in said and "Would learn 1 ham" in said
    assert (snapshot(person.inbox), (home / "sync.db").read_bytes()) == before
    assert person.held(HAM) is None


@pytest.mark.parametrize("cron", [["run"], ["filter", "sync"], ["sync", "filter"]], ids=str)
@pytest.mark.parametrize("rounds_before_rescue", [1, 2])
def test_a_rescue_stands(person, cron, rounds_before_rescue):
    def play(rounds):
        for job in cron * rounds:
            getattr(person, job)()

    file = deliver(person.inbox, SPAM)
    play(rounds_before_rescue)
    assert person.held(SPAM) is None
    file = refile(person.find(file, person.junk), person.inbox)
    play(2)
    assert (file.exists(), person.held(SPAM)) == (True, "firm ham")


def test_mail_that_a_phone_has_read_is_still_sorted(person):
    file = deliver(person.inbox, SPAM, "S")
    person.run()
    assert person.find(file, person.junk)


def test_suspect_mail_that_a_person_may_want_is_left(person, pass_days):
    kept = deliver(person.inbox, SPAM, "S")
    person.sync()
    pass_days(2)
    fetched_back = deliver(person.inbox, stamped(make_mail("spam", 901), "spam"), "S")
    answered = deliver(person.inbox, make_mail("spam", 902), "R")
    assert person.run().left["spared"] == 3
    assert kept.exists() and fetched_back.exists() and answered.exists()


def test_waiting_mail_is_judged_again_when_the_model_has_learned(person):
    file = deliver(person.inbox, UNSURE)
    person.run()
    person.train(spam=[UNSURE])
    person.run()
    assert person.find(file, person.junk)


def test_learned_mail_that_train_corrects_is_moved(person):
    file = deliver(person.inbox, UNSURE, "RS")
    person.run()
    person.train(spam=[UNSURE])
    person.run()
    assert person.find(file, person.junk)


def test_a_crash_at_any_step_of_a_move_teaches_nothing(person):
    for step in itertools.count():
        raw = make_mail("spam", 1000 + step)
        file = deliver(person.inbox, raw)
        crashed = crashes(step, person.run)
        assert person.sync().training == Training()
        person.run()
        assert person.find(file, person.junk) and not file.exists()
        assert person.held(raw) is None
        if not crashed:
            break
    assert step > 5


def test_unsure_mail_is_marked_once_where_there_are_keywords(person):
    (person.inbox / "dovecot-uidlist").write_text("3 V1 N1\n")
    file = deliver(person.inbox, UNSURE, "")
    person.run()
    marked = person.find(file, person.inbox)
    assert marked.name.endswith(":2,a")
    file = refile(marked)
    person.run()
    assert file.exists()


def test_the_unsure_folder_is_no_label_but_leaving_it_is(person, pass_days):
    unsure = person.inbox / ".Unsure"
    command("init", person.inbox, stdin="y\ny\n")
    assert not unsure.exists()
    file = deliver(person.inbox, UNSURE)
    person.run()
    pass_days(60)
    person.run()
    assert (person.held(UNSURE), person.questions()) == (None, [("unsure", key_of(file))])
    file = refile(person.find(file, unsure), person.inbox)
    person.run()
    assert (person.held(UNSURE), file.exists()) == ("firm ham", True)


def test_one_spam_to_two_accounts_is_sorted_in_both_and_is_no_rescue(person, work):
    first = deliver(person.inbox, SPAM)
    person.run()
    second = deliver(work, SPAM)
    person.run()
    assert person.find(first, person.junk) and person.find(second, work / ".Spam")
    assert person.held(SPAM) is None


def test_a_move_between_accounts_is_a_move(person, work):
    file = deliver(work, HAM)
    person.run()
    refile(file, person.junk)
    person.run()
    assert person.held(HAM) == "firm spam"


def test_a_failed_account_is_recorded_and_stops_no_other(person, work, home, pass_days):
    person.run()
    shutil.rmtree(person.inbox)
    file = deliver(work, SPAM)
    pass_days(1)
    assert str(person.inbox) in command("run", status=1)
    assert person.find(file, work / ".Spam")
    assert not person.inbox.exists()
    with view_state(str(home)) as state:
        failed, good = (state.health()[str(name)] for name in (person.inbox, work))
    assert failed.good_at < failed.failed_at == good.good_at
    assert (str(person.inbox) in failed.error, good.error) == (True, "")


def test_one_account_can_be_served_alone(person, work):
    waiting, moved = deliver(person.inbox, SPAM), deliver(work, make_mail("spam", 901))
    command("run", "--account", work)
    assert (waiting.exists(), moved.exists()) == (True, False)
    with pytest.raises(ConfigError, match=f"The accounts are:\n  {person.inbox}"):
        command("run", "--account", "typo")


def test_an_edit_to_the_accounts_takes_effect(person, home, monkeypatch):
    monkeypatch.setenv("HOME", str(person.inbox.parent))
    text = "[[account]]\r\ninbox = '~/Maildir/'\r\njunk = '~/Maildir/.Bulk'\r\n"
    (home / "accounts.toml").write_text(text, "utf-8-sig")
    assert load_accounts(home) == [Account(*[str(person.inbox)] * 2, str(person.inbox / ".Bulk"))]
    file = deliver(person.inbox, SPAM)
    person.run()
    assert person.find(file, person.inbox / ".Bulk")


def test_a_mistyped_home_is_not_created(home):
    with pytest.raises(ConfigError, match="spamfilter init"):
        command("run")
    assert not home.exists()


def test_junk_that_was_deleted_is_created_again(person):
    shutil.rmtree(person.junk)
    file = deliver(person.inbox, SPAM)
    assert not person.run().problems
    assert person.find(file, person.junk)


def test_trash_cannot_be_made_junk(person, home):
    path = home / "accounts.toml"
    path.write_text(path.read_text().replace(".Junk", ".Trash"))
    refile(min(person.inbox.glob("cur/*")), person.trash)
    assert "Trash holds ham and spam" in command("run", status=1)
    assert person.held(make_mail("ham", 0)) == "assumed ham"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("inbox = '/a'", r"\[\[account\]\]"),
        ("[account]\ninbox = '/a'", r"\[\[account\]\]"),
        ("[[account]]\ninbox = /a", "Cannot read"),
        ("[[account]]\ninbx = '/a'", "no setting 'inbx'"),
        ("[[account]]\ninbox = 'Maildir'", "must start with"),
        ("[[account]]\ninbox = ['/a']", "text in quotes"),
        ("[[account]]\nham = [1]", "list of folders"),
        ("[[account]]\ninbox = '/a'\njunk = '/a/'", "/a is listed twice"),
        ("[[account]]\ninbox = 'imaps://me:secret@host'", "must not hold a password"),
    ],
)
def test_a_mistake_in_the_accounts_is_named(home, text, cause):
    home.mkdir()
    (home / "accounts.toml").write_text(text)
    with pytest.raises(ConfigError, match=cause) as error:
        command("run")
    assert "accounts.toml" in str(error.value)
