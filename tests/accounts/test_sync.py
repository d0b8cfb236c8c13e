"""What `sync` learns from local folders, and what it must not."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamfilter import SpamFilter
from spamfilter.accounts import judged, state, survey
from spamfilter.accounts.judged import Judged
from spamfilter.accounts.sync import choose_folders, sync
from spamfilter.mailboxes.files import Files
from spamfilter.mailboxes.maildir import Maildir
from spamfilter.message.identity import identity
from spamfilter.message.stamp import stamp
from spamfilter.results import Result, Training
from tests.support.folders import deliver, make_maildir, refile, snapshot
from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.programs import SPAMFILTER, spamfilter

HAM, SPAM = make_mail("ham", 900), make_mail("spam", 900)


class Account:
    """An inbox, an archive and Junk, followed and synced once."""

    def __init__(self, folder, home):
        self.home = home
        self.inbox = make_maildir(folder / "Maildir", make_many("ham", 5))
        self.archive = make_maildir(self.inbox / ".Archive")
        self.junk = make_maildir(self.inbox / ".Junk", make_many("spam", 5))
        self.trash = make_maildir(self.inbox / ".Trash")
        labels = {self.inbox: "ham", self.archive: "ham", self.junk: "spam"}
        with SpamFilter(home) as spam_filter:
            choose_folders(spam_filter, {str(path): label for path, label in labels.items()})
        assert self.sync().training == Training(new=10)

    def sync(self):
        with SpamFilter(self.home) as spam_filter:
            return sync(spam_filter)

    def label(self, raw):
        with SpamFilter(self.home) as spam_filter:
            return spam_filter.labels([identity(raw)])[0]

    def train(self, **mail):
        with SpamFilter(self.home) as spam_filter:
            spam_filter.learn(**mail)

    def judge(self, folder, raw, verdict):
        with Judged(str(self.home)) as record:
            record.record(str(folder), [(identity(raw), verdict)])


@pytest.fixture
def account(tmp_path, home):
    return Account(tmp_path, home)


def stamped(raw, verdict):
    return stamp(raw, Result(verdict, 0.5, 0.0))


def forbid(monkeypatch, owner, method):
    monkeypatch.setattr(owner, method, lambda *_, **__: pytest.fail(f"{method} was called"))


def test_learns_what_is_new_and_relabels_what_has_moved(account):
    file = deliver(account.inbox, SPAM)
    assert account.sync().training == Training(new=1)
    file = refile(file, account.junk)
    assert account.sync().training == Training(relabelled=1)
    assert account.label(SPAM) == "spam"
    refile(file, account.archive)
    assert account.sync().training == Training(relabelled=1)
    assert account.label(SPAM) == "ham"


def test_deleting_changes_nothing(account):
    first, second, third, *_ = sorted((account.junk / "cur").iterdir())
    first.unlink()
    refile(second, account.trash)
    refile(third, flags="ST")
    assert account.sync().training == Training()
    assert {account.label(raw) for raw in make_many("spam", 5)} == {"spam"}


@pytest.mark.parametrize("by", ["hook", "filter"])
@pytest.mark.parametrize("verdict", ["ham", "unsure", "spam"])
@pytest.mark.parametrize("synced_between", [True, False])
@pytest.mark.parametrize("action", ["read", "move"])
def test_a_guess_is_a_label_once_read_or_moved(account, by, verdict, synced_between, action):
    sides = [(account.inbox, "ham"), (account.junk, "spam")]
    (put, put_label), (other, other_label) = sides[::-1] if verdict == "spam" else sides
    file = deliver(put, stamped(HAM, verdict) if by == "hook" else HAM)
    if by == "filter":
        account.judge(put, HAM, verdict)
    if synced_between:
        assert account.sync().waiting == 1
        assert account.label(HAM) is None
    refile(file, flags="S") if action == "read" else refile(file, other)
    report = account.sync()
    assert account.label(HAM) == (put_label if action == "read" else other_label)
    assert report.overturned == ({} if action == "read" else {verdict: 1})
    assert not account.sync().overturned


def test_filing_unread_mail_confirms_it(account):
    file = deliver(account.inbox, stamped(HAM, "ham"))
    account.sync()
    refile(file, account.archive)
    assert not account.sync().overturned
    assert account.label(HAM) == "ham"


def test_a_rescued_message_can_go_back_to_junk_unread(account):
    file = deliver(account.junk, SPAM)
    account.judge(account.junk, SPAM, "spam")
    file = refile(file, account.inbox)
    account.sync()
    refile(file, account.junk)
    assert account.sync().training == Training(relabelled=1)


@pytest.mark.parametrize("raw", [SPAM, stamped(SPAM, "spam")], ids=["plain", "forged"])
def test_mail_that_filter_has_yet_to_see_is_not_ham(account, raw):
    account.judge(account.inbox, HAM, "ham")
    file = deliver(account.inbox, raw)
    assert account.sync().waiting == 1
    refile(file, account.junk)
    account.judge(account.junk, raw, "spam")
    assert account.sync().waiting == 1
    assert account.label(raw) is None


def test_a_rescue_stands_when_filter_runs_before_sync(account):
    make_maildir(account.inbox, make_many("ham", 120, start=100))
    make_maildir(account.junk, make_many("spam", 120, start=100))
    account.sync()
    files = [refile(file, account.inbox) for file in sorted((account.junk / "cur").iterdir())[:2]]
    account.judge(account.inbox, files[0].read_bytes(), "unsure")
    missed = deliver(account.inbox, SPAM)
    spamfilter("filter", account.inbox, "--move-spam-to", account.junk)
    assert [file.exists() for file in [*files, missed]] == [True, True, False]
    assert account.sync().training == Training(relabelled=2)


def test_a_stamp_quoted_in_the_body_is_no_verdict(account):
    deliver(account.inbox, HAM + b"X-Spamfilter: ham; probability=0.0001\n")
    assert account.sync().training.new == 1


def test_waiting_mail_is_not_read_again(account, monkeypatch):
    deliver(account.inbox, stamped(HAM, "ham"))
    account.sync()
    forbid(monkeypatch, Maildir, "read")
    assert account.sync().waiting == 1


def test_a_message_on_both_sides_waits_for_one_copy_to_go(account):
    original = deliver(account.inbox, SPAM, "S")
    account.sync()
    deliver(account.junk, SPAM, "S")
    deliver(account.junk, HAM, "S")
    deliver(account.inbox, HAM, "S")
    assert account.sync().on_both_sides == 2
    assert (account.label(SPAM), account.label(HAM)) == ("ham", None)
    refile(original, flags="ST")
    account.sync()
    assert account.label(SPAM) == "spam"


@pytest.mark.parametrize("synced_first", [True, False])
def test_a_correction_by_train_stands_until_the_message_crosses(account, synced_first):
    file = deliver(account.junk, HAM, "S")
    if synced_first:
        account.sync()
    account.train(ham=[HAM])
    account.sync()
    assert account.label(HAM) == "ham"
    file = refile(file, account.inbox, "S")
    account.sync()
    refile(file, account.junk, "S")
    account.sync()
    assert account.label(HAM) == "spam"


def test_a_newly_named_folder_outranks_earlier_training(account, tmp_path):
    account.train(ham=[SPAM])
    spamfilter("sync", "--spam", make_maildir(tmp_path / "more", [SPAM]))
    assert account.label(SPAM) == "spam"


def test_forgotten_and_expired_mail_is_not_learned_again(account, home):
    (home / "config.toml").write_text("max_messages = 8\n")
    deliver(account.inbox, HAM, "S")
    assert account.sync().training.expired >= 3
    with SpamFilter(home) as spam_filter:
        assert spam_filter.forget([HAM]).forgotten == 1
    # Every ham gets a new key, and is in no folder for one run.
    files = [refile(file, account.trash) for file in (account.inbox / "cur").iterdir()]
    account.sync()
    for file in files:
        deliver(account.archive, file.read_bytes(), "S")
    assert account.sync().training == Training()


def test_a_new_model_is_taught_everything_but_guesses(account, home):
    deliver(account.junk, stamped(SPAM, "spam"))
    rescued = deliver(account.junk, stamped(HAM, "spam"))
    account.sync()
    refile(rescued, account.inbox)
    account.sync()
    for path in home.iterdir():
        if not path.name.startswith("sync."):
            path.unlink()
    report = account.sync()
    assert (report.training, report.waiting, report.overturned) == (Training(new=11), 1, {})


@pytest.mark.parametrize(("owner", "step"), [(SpamFilter, "learn"), (state.State, "settle")])
def test_a_crash_loses_no_lesson(account, monkeypatch, owner, step):
    moved = refile(min((account.junk / "cur").iterdir()), account.inbox).read_bytes()
    deliver(account.inbox, HAM, "S")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(owner, step, lambda *_, **__: 1 / 0)
        account.sync()
    account.sync()
    assert (account.label(moved), account.label(HAM)) == ("ham", "ham")
    assert account.sync().training == Training()


def test_mail_past_the_memory_limit_is_read_again(account, monkeypatch):
    monkeypatch.setattr(survey, "MAX_HELD_BYTES", 2 * len(HAM))
    make_maildir(account.inbox, make_many("ham", 6, start=100))
    assert account.sync().training == Training(new=6)


def test_an_mbox_is_followed_and_not_read_while_unchanged(account, tmp_path, monkeypatch):
    box = tmp_path / "box"
    box.write_bytes(as_mbox([stamped(HAM, "ham")]))
    spamfilter("sync", "--ham", box)
    with monkeypatch.context() as patch:
        forbid(patch, Files, "listing")
        assert account.sync().waiting == 1
    box.write_bytes(as_mbox([b"Status: RO\n" + stamped(HAM, "ham")]))
    assert account.sync().training == Training(new=1)


def test_what_is_remembered_is_bounded(account, home, monkeypatch):
    monkeypatch.setattr(state, "KEEP_DEPARTED_SECONDS", -5)
    monkeypatch.setattr(judged, "MAX_JUDGEMENTS", 3)
    for file in (account.junk / "cur").iterdir():
        file.unlink()
    account.sync()
    with Judged(str(home)) as record:
        identities = [bytes([number]) for number in range(5)]
        record.record("box", [(each, "ham") for each in identities])
        assert [bool(found) for found in record.lookup(identities)] == [0, 0, 1, 1, 1]
        assert record.database.execute("SELECT count(*) FROM messages").fetchone() == (5,)


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["inbox", "archive", "junk", "sync"])))
)
def test_after_any_moves_read_mail_has_the_label_of_its_folder(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("moves")
    account = Account(folder, folder / "home")
    files = [deliver(account.inbox, stamped(raw, "ham"), "S") for raw in make_many("ham", 3, 50)]
    for number, place in steps:
        if place == "sync":
            account.sync()
        else:
            files[number] = refile(files[number], getattr(account, place), "S")
    account.sync()
    for file in files:
        assert account.label(file.read_bytes()) == ("spam" if ".Junk" in file.parts else "ham")


def test_the_command_remembers_folders_and_never_writes_to_them(tmp_path):
    inbox = make_maildir(tmp_path / "mail" / "in\udcffbox", make_many("ham", 3))
    junk = make_maildir(inbox / ".Junk", make_many("spam", 2))
    done = spamfilter("sync", "--ham", inbox.name, "--spam", junk, cwd=inbox.parent)
    assert b"Learned 5 new and relabelled 0" in done.stdout
    deliver(inbox, stamped(HAM, "spam"))
    before = snapshot(inbox)
    done = spamfilter("sync")
    assert b"Learned 1 new and relabelled 0; you overturned 1 " in done.stdout
    assert (snapshot(inbox), done.stderr) == (before, b"")


def test_two_runs_at_once_learn_each_message_once(account):
    make_maildir(account.inbox, make_many("ham", 200, start=100))
    runs = [subprocess.Popen([SPAMFILTER, "sync"], stdout=subprocess.PIPE) for _ in range(2)]
    said = sorted(run.communicate()[0].split(b"Learned ")[1].split()[0] for run in runs)
    assert (said, [run.returncode for run in runs]) == ([b"0", b"200"], [0, 0])


def test_a_vanished_folder_is_reported_until_it_is_dropped(account):
    shutil.rmtree(account.archive)
    deliver(account.junk, SPAM, "S")
    assert f"--stop {account.archive}".encode() in spamfilter("sync", status=1).stderr
    assert account.label(SPAM) == "spam"
    assert b".Archive" not in spamfilter("sync", "--stop", account.archive).stdout
    assert b"is not followed" in spamfilter("sync", "--stop", account.archive, status=1).stderr


def test_trash_is_never_followed(account):
    deliver(account.trash, SPAM, "S")
    assert b"Trash holds both" in spamfilter("sync", "--ham", account.trash).stderr
    assert account.label(SPAM) is None


def test_wrong_folders_are_refused_and_not_remembered(tmp_path):
    inbox = make_maildir(tmp_path / "inbox")
    for arguments, complaint in [
        (["--ham", inbox, "--spam", tmp_path / "typo"], b"typo"),
        (["--ham", inbox, "--spam", inbox], b"both ham and spam"),
        (["--ham", "-"], b"only once"),
        ([], b"No folders are followed"),
    ]:
        assert complaint in spamfilter("sync", *arguments, status=1).stderr


def test_a_newer_or_damaged_state_is_refused_with_advice(account, home):
    with closing(sqlite3.connect(home / "sync.db")) as database:
        database.execute("PRAGMA user_version = 99")
    assert b"Upgrade spamfilter" in spamfilter("sync", status=1).stderr
    (home / "sync.db").write_bytes(b"rubbish" * 100)
    assert b"Delete it" in spamfilter("sync", status=1).stderr
