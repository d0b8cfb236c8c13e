"""`init` on the layouts that mail programs make, and the recipes that it prints."""

import re
import subprocess

import pytest

from spamfilter.accounts.discovery import propose
from spamfilter.accounts.roles import local_levels, role_of
from spamfilter.config import Config
from tests.support.folders import deliver, make_maildir, snapshot
from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.programs import require, spamfilter


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """The user's directory and spool, so that no real mail can be found."""
    folder = tmp_path / "a user"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("MAIL", str(folder / "spool"))
    return folder


@pytest.fixture
def maildir(user):
    inbox = make_maildir(user / "Maildir", make_many("ham", 120))
    make_maildir(inbox / ".Junk", make_many("spam", 120))
    make_maildir(inbox / ".Trash", make_many("spam", 3, start=500))
    return inbox


def proposal(user, places=(), given=None):
    found = propose([str(place) for place in places], given or {}, Config())
    return {folder.name.removeprefix(f"{user}/"): folder.label for folder in found}


def write_mbox(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_mbox(make_many("ham", 1)))


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("INBOX", "inbox"),
        (".INBOX.Junk", "junk"),
        ("Junk E-mail", "junk"),
        ("spam.mbox", "junk"),
        (".Courrier ind&AOk-sirable", "junk"),
        (".Lists.spamassassin-users", "unclear"),
        ("Spam/mistakes", "unclear"),
        ("Trash.sbd/Junk", "trash"),
        ("Deleted Items", "trash"),
        ("[Gmail].sbd/All Mail", "view"),
        (".Sent.2024", "outgoing"),
        ("imap.spamfree.example/R&D", "filed"),
        ("Q&A + more&", "filed"),
    ],
)
def test_roles_by_name(path, role):
    assert role_of(local_levels(path)) == role


def test_finds_a_spool_and_a_folder_of_mboxes(user):
    for name in ("spool", "mail/spam", "mail/work/2024", "mail/sent", "mail/procmail.log"):
        write_mbox(user / name)
    (user / "mail/notes.txt").write_text("Buy milk.\n")
    (user / "Mail").symlink_to("mail")
    assert {name.lower(): label for name, label in proposal(user).items()} == {
        "spool": "ham",
        "mail/spam": "spam",
        "mail/work/2024": "ham",
        "mail/sent": None,
    }


def test_finds_thunderbird_and_never_offers_to_rewrite_its_files(user):
    profile = user / ".thunderbird/x1y2.default-release"
    expected = {
        "Mail/Local Folders/Inbox": "ham",
        "Mail/Local Folders/Trash.sbd/Old": None,
        "ImapMail/imap.example.org/INBOX.sbd/Family": "ham",
        "ImapMail/imap.example.org/Junk": "spam",
    }
    for name in expected:
        write_mbox(profile / name)
        (profile / f"{name}.msf").write_text("// <!-- <mdb:mork:z v='1.4'/> -->")
    (profile / "prefs.js").touch()
    write_mbox(profile / "cache2/entries/ABCD")
    assert proposal(profile) == expected
    said = spamfilter("init", "--yes").stdout
    assert b" sync " in said
    assert b"--move-spam-to" not in said


def test_finds_a_maildir_that_has_lost_its_empty_folders(user):
    for name, label in [("Maildir", "ham"), ("Maildir/.Junk", "spam")]:
        (user / name / "new").mkdir(parents=True)
        deliver(user / name, make_mail(label, 1))
    assert proposal(user) == {"Maildir": "ham", "Maildir/.Junk": "spam"}


def test_messages_with_a_from_line_are_not_folders_and_new_is_just_a_name(user):
    for name in ("inbox/1", "inbox/2", "spam/a.eml", "new/b.eml"):
        write_mbox(user / "Mail" / name)
    (user / "Mail/inbox/.mh_sequences").touch()
    assert proposal(user) == {"Mail/inbox": "ham", "Mail/spam": "spam", "Mail/new": "ham"}


def test_the_users_labels_prevail(user, maildir):
    odd = make_maildir(maildir / ".Rubbish")
    assert proposal(user, [maildir], {str(odd): "spam"}) == {
        "Maildir": "ham",
        "Maildir/.Junk": "spam",
        "Maildir/.Rubbish": "spam",
        "Maildir/.Trash": None,
    }


def test_no_mail_is_an_error_that_says_what_to_do(home):
    assert b"spamfilter init PATH" in spamfilter("init", "--yes", status=1).stderr
    assert not home.exists()


def test_declining_changes_nothing(maildir, home):
    assert b"--spam" in spamfilter("init", stdin=b"n\n").stdout
    assert not home.exists()


def test_trains_touching_nothing_else_and_its_recipes_work(user, maildir, tmp_path):
    before = snapshot(user)
    said = spamfilter("init", "--yes").stdout.decode()
    assert "Learned 240 new" in said
    assert snapshot(user) == before

    recipe = tmp_path / "procmailrc"
    recipe.write_text(
        f"DEFAULT='{maildir}/'\n" + re.search(r"SPAMFILTER_HOME=.*?\n\n", said, re.S)[0]
    )
    for label in ("ham", "spam"):
        subprocess.run([require("procmail"), "-m", recipe], input=make_mail(label, 900), check=True)
    (junked,), (kept,) = (maildir / ".Junk/new").iterdir(), (maildir / "new").iterdir()
    assert b"X-Spamfilter: spam" in junked.read_bytes()
    assert b"X-Spamfilter: ham" in kept.read_bytes()

    deliver(maildir, make_mail("spam", 901))
    for line in reversed(re.findall(r"^\*/5 \* \* \* \* (.*)", said, re.M)):
        done = subprocess.run(["/bin/sh", "-ec", line], env={}, capture_output=True, check=True)
        assert done.stdout + done.stderr == b""
    assert len(list((maildir / ".Junk/new").iterdir())) == 2
    assert b"Waiting until you read or move them: 3" in spamfilter("sync").stdout
