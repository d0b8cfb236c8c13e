"""`init` on the layouts that mail programs make, and the recipes that it prints."""

import re
import subprocess
import uuid

import pytest

from spamfilter.accounts.register import Account, load_accounts
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.folders import command, deliver, make_maildir, snapshot
from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.programs import require, spamfilter

pytestmark = pytest.mark.usefixtures("user")


def write_mbox(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_mbox(make_many("ham", 1)))


def accounts_of(home, user):
    def short(name):
        return name.removeprefix(f"{user}/")

    return {
        short(account.name): {short(name): place for name, place in account.places()}
        for account in load_accounts(home)
    }


def test_every_account_is_recorded_with_its_own_junk(user, home):
    for name in ("a/INBOX", "a/Junk", "a/Archive", "b/Inbox", "b/Spam", "c/INBOX"):
        make_maildir(user / "Mail" / name, make_many("ham", 1, start=len(name)))
    for name in ("spool", "mbox"):
        write_mbox(user / name)
    said = command("init", "--yes", "--unsure-folder")
    assert said.count("*/5 * * * *") == 1
    assert accounts_of(home, user) == {
        "Mail/a/INBOX": {
            "Mail/a/INBOX": "inbox",
            "Mail/a/Archive": "archive",
            "Mail/a/Junk": "junk",
            "Mail/a/Unsure": "unsure",
        },
        "Mail/b/Inbox": {"Mail/b/Inbox": "inbox", "Mail/b/Spam": "junk", "Mail/b/Unsure": "unsure"},
        "Mail/c/INBOX": {"Mail/c/INBOX": "inbox", "Mail/c/Junk": "junk", "Mail/c/Unsure": "unsure"},
        "spool": {"spool": "inbox", "mbox": "archive"},
    }


def test_with_nobody_to_answer_it_names_the_option_and_changes_nothing(maildir, home):
    assert b"add --yes" in spamfilter("init", status=1).stderr
    assert not load_accounts(home)
    assert "`spamfilter review`" in command("init", "--yes")


def test_a_spool_goes_with_a_folder_of_mboxes(user, home):
    for name in ("spool", "mail/spam", "mail/work/2024", "mail/sent"):
        write_mbox(user / name)
    command("init", stdin="y\n")
    assert accounts_of(home, user) == {
        "spool": {"spool": "inbox", "mail/work/2024": "archive", "mail/spam": "junk"}
    }


def test_thunderbirds_files_are_followed_and_never_rewritten(user, home):
    profile = user / ".thunderbird/x1y2.default-release"
    inbox, junk = (profile / "Mail/Local Folders" / name for name in ("Inbox", "Junk"))
    for path in (inbox, junk):
        write_mbox(path)
        path.with_suffix(".msf").write_text("// <!-- <mdb:mork:z v='1.4'/> -->")
    (profile / "prefs.js").touch()
    assert "only learned from" in command("init", "--yes")
    assert load_accounts(home) == [Account(str(inbox), str(inbox), spam=[str(junk)])]


def test_a_second_init_keeps_what_a_person_has_set(maildir, home):
    command("init", "--yes")
    path = home / "accounts.toml"
    edited = path.read_text().replace(f'name = "{maildir}"', 'name = "mine"')
    path.write_text(edited)
    assert "A trial learned" in command("init", "--yes")
    assert path.read_text() == edited and "mine" in edited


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
    (line,) = re.findall(r"^\*/5 \* \* \* \* (.*)", said, re.M)
    done = subprocess.run(["/bin/sh", "-ec", line], env={}, capture_output=True, check=True)
    assert done.stdout + done.stderr == b""
    assert len(list((maildir / ".Junk/new").iterdir())) == 2
    assert b"Waiting, with no label yet: 3" in spamfilter("sync").stdout


def test_a_second_init_learns_what_was_undone(maildir):
    command("init", "--yes")
    command("undo")
    assert "Learned 0 new" in command("run")
    assert "Learned 240 new" in command("init", "--yes")


def test_a_maildir_without_junk_gets_one_from_the_first_run(user, home):
    inbox = make_maildir(user / "Maildir", make_many("ham", 60))
    before = snapshot(user)
    for _ in range(2):
        said = command("init", "--yes")
        assert f"spam goes to {inbox}/.Junk" in said
        assert f"'{inbox}/.Junk/'" in said, "procmail would make an mbox of it"
    command("sync")
    command("run", "--dry-run")
    assert snapshot(user) == before and not (inbox / ".Junk").exists()
    file = deliver(inbox, b"From: pest@spam.example\nSubject: buy\n\nnow\n")
    command("block", "pest@spam.example")
    command("run")
    assert not file.exists() and len(list(inbox.glob(".Junk/[cn][ue][rw]/*"))) == 1


@pytest.mark.parametrize("name", ["Spam", "Junk"])
def test_no_junk_is_proposed_beside_one_that_was_not_named(user, name):
    inbox = make_maildir(user / "Mail/INBOX", make_many("ham", 3))
    make_maildir(user / "Mail" / name, make_many("spam", 3))
    said = command("init", inbox, "--yes")
    assert "Learned 3 new" in said and "will create" not in said


@pytest.mark.parametrize("prefix", ["", "INBOX."])
def test_an_imap_account_without_junk_gets_one_from_the_first_run(home, prefix):
    home.mkdir()
    (home / "config.toml").write_text(f'imap_password_command = "echo {PASSWORD}"\n')
    name = uuid.uuid4().hex
    namespace = f"namespace inbox {{\nprefix = {prefix}\nmailbox Junk {{\nauto = no\n}}\n}}"
    with Dovecot(namespace) as server, server.client(name) as client:
        client.append("INBOX", make_mail("ham", 1))
        before = client.list_folders()
        assert f"spam goes to {server.url(name, prefix + 'Junk')}" in command(
            "init", server.url(name), "--yes"
        )
        command("sync")
        assert client.list_folders() == before
        command("run")
        assert client.folder_exists(f"{prefix}Junk")
