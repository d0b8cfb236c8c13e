"""The recipes in docs/recipes.md, run by an ordinary account."""

import os
import pty
import shutil
import subprocess
from contextlib import suppress
from statistics import mean

import pytest

from spamfilter import SpamFilter
from spamfilter.message.identity import identity
from tests.support.accounts import as_account, public_folder
from tests.support.daemon import Daemon, ruin
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.folders import deliver, make_maildir
from tests.support.mail import as_mbox, read_set
from tests.support.models import labels_of
from tests.support.programs import require
from tests.support.recipes import (
    CASES,
    FORGED,
    FORGERY,
    HAM,
    SPAM,
    assert_delivered,
    stamps,
    stored,
)
from tests.support.snippets import snippet

BROKEN_HOOKS = {
    "missing": None,
    "failing": "exit 75",
    "killed in mid-output": "head -c 100; kill -9 $$",
}


class Account:
    """`nobody`, with a scratch home directory that holds the programs, a model and a Maildir."""

    def __init__(self, folder, installed, model):
        self.folder = folder
        self.model = shutil.copytree(model, folder / ".spamfilter")
        self.maildir = make_maildir(folder / "Maildir")
        make_maildir(self.maildir / ".Junk")
        self.programs = folder / ".local" / "bin"
        self.programs.mkdir(parents=True)
        for name in ("spamfilter", "spamfilter-hook"):
            (self.programs / name).symlink_to(installed / "bin" / name)
        # Delivery agents would take these from the password database.
        self.places = {"HOME": folder, "SPAMFILTER_HOME": self.model, "SHELL": "/bin/sh"}
        self._settings = "".join(f'{name}="{value}"\n' for name, value in self.places.items())
        self._settings += f'DEFAULT="{self.maildir}/"\n'

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        path.chmod(0o600)
        return path

    def options(self):
        """Hand the files over to the account, and return the options that run a program as it."""
        subprocess.run(["chown", "-hR", "nobody:nogroup", self.folder], check=True)
        environment = {**self.places, "PATH": f"{self.programs}:/usr/bin:/bin", "TERM": "xterm"}
        return {**as_account("nobody"), "env": environment}

    def run(self, *command, stdin=b""):
        return subprocess.run(command, input=stdin, timeout=60, **self.options()).returncode

    def procmailrc(self, changes=None):
        return self.write(".procmailrc", self._settings + snippet("~/.procmailrc", changes))

    def procmail(self, raw, changes=None):
        assert self.run(require("procmail"), "-m", self.procmailrc(changes), stdin=raw) == 0

    def maildrop(self, raw):
        recipe = self.write(".mailfilter", self._settings + snippet("~/.mailfilter"))
        assert self.run(require("maildrop"), recipe, stdin=raw) == 0

    def daemon(self):
        return Daemon(self.model, command=[self.programs / "spamfilter"], **self.options())

    def break_hook(self, script):
        hook = self.programs / "spamfilter-hook"
        hook.unlink()
        if script:
            hook.write_text(f"#!/bin/sh\n{script}\n")
            hook.chmod(0o755)

    def labels(self, raw):
        with SpamFilter(self.model) as spam_filter:
            return labels_of(spam_filter, [identity(raw)])


@pytest.fixture
def account(installed, model):
    with public_folder() as folder:
        yield Account(folder, installed, model)


@pytest.fixture(params=["procmail", "maildrop"])
def agent(request, account):
    return getattr(account, request.param)


@pytest.mark.parametrize("case", CASES)
def test_only_spam_is_filed(account, agent, case):
    agent(CASES[case][0])
    assert_delivered(stored(account.maildir), *CASES[case])


def test_spam_below_a_from_line_is_filed(account, agent):
    agent(as_mbox([SPAM]))
    assert_delivered(stored(account.maildir), SPAM, "spam", "Junk")


def test_a_stamp_quoted_in_crlf_mail_files_nothing(account, agent):
    agent((HAM + FORGERY).replace(b"\n", b"\r\n"))
    ((folder, copy),) = stored(account.maildir)
    assert (folder, stamps(copy)) == ("INBOX", ["ham"])


@pytest.mark.parametrize("fault", BROKEN_HOOKS)
def test_a_broken_hook_leaves_forged_mail_whole_in_the_inbox(account, agent, fault):
    account.break_hook(BROKEN_HOOKS[fault])
    agent(FORGED)
    ((folder, copy),) = stored(account.maildir)
    assert (folder, copy.rstrip()) == ("INBOX", FORGED.rstrip())


def test_a_ruined_model_leaves_forged_mail_in_the_inbox(account, agent):
    ruin(account.model)
    agent(FORGED)
    assert_delivered(stored(account.maildir), FORGED, "unscored", "INBOX")


def test_spam_goes_to_the_inbox_if_junk_cannot_be_written(account, agent):
    for folder in (account.maildir / ".Junk").iterdir():
        folder.chmod(0o500)
    agent(SPAM)
    assert_delivered(stored(account.maildir), SPAM, "spam", "INBOX")


def test_procmail_files_spam_in_an_mbox(account):
    for _ in range(2):
        account.procmail(as_mbox([SPAM]), {":0a": ":0a:", "Maildir/.Junk/": "Junk"})
    junk = (account.folder / "Junk").read_bytes()
    assert junk.startswith(b"From ")
    assert (junk.count(b"\n\nFrom "), junk.count(SPAM)) == (1, 2)


def test_procmail_files_real_mail(account, corpus):
    """Learn the first half of the set, and deliver every tenth message of the second."""
    mail = read_set(corpus("spamassassin"))
    earlier, later = mail[: len(mail) // 2], mail[len(mail) // 2 :: 10]
    shutil.rmtree(account.model)
    with SpamFilter(account.model) as spam_filter:
        spam_filter.learn(
            ham=[raw for label, raw in earlier if label == "ham"],
            spam=[raw for label, raw in earlier if label == "spam"],
        )
        results = list(spam_filter.classify_many(raw for _, raw in later))
    junked = {"ham": [], "spam": []}
    with account.daemon():
        for (label, raw), result in zip(later, results, strict=True):
            account.procmail(raw)
            ((folder, copy),) = stored(account.maildir)
            assert stamps(copy)[0] == result.verdict
            assert (folder == "Junk") == (result.verdict == "spam")
            assert body(copy) == body(raw)
            junked[label].append(folder == "Junk")
            next(account.maildir.glob("**/new/*")).unlink()
    print({label: f"{sum(fates)} of {len(fates)} in Junk" for label, fates in junked.items()})
    assert mean(junked["ham"]) < 0.01
    assert mean(junked["spam"]) > 0.6


def body(raw):
    """procmail may add a blank line at the end."""
    return raw.partition(b"\n\n")[2].rstrip(b"\n")


def test_the_recipes_use_a_running_daemon(account, agent):
    with account.daemon() as daemon:
        agent(SPAM)
    assert "verdict=spam" in daemon.log()
    assert_delivered(stored(account.maildir), SPAM, "spam", "Junk")


def getmail(account, messages, recipe):
    """Fetch and delete mail from an IMAP server. Return how many messages are left there."""
    with Dovecot() as dovecot, dovecot.client("pat") as client:
        for raw in messages:
            client.append("INBOX", raw)
        account.write(
            "getmailrc",
            "[options]\ndelete = true\n"
            "[retriever]\ntype = SimpleIMAPRetriever\nserver = 127.0.0.1\n"
            f"port = {dovecot.imap_port}\nusername = pat\npassword = {PASSWORD}\n{recipe}",
        )
        account.run(require("getmail"), "--getmaildir", account.folder)
        return client.select_folder("INBOX")[b"EXISTS"]


def stamping_recipe():
    destination = "[destination]\ntype = Maildir\npath = ~/Maildir/\n"
    return destination + snippet("~/.config/getmail/getmailrc, to stamp")


def test_getmail_stamps(account):
    assert getmail(account, [SPAM, FORGED], stamping_recipe()) == 0
    assert sorted(stamps(raw) for _, raw in stored(account.maildir)) == [["ham"], ["spam", "YES"]]


@pytest.mark.parametrize("fault", BROKEN_HOOKS)
def test_getmail_leaves_mail_on_the_server_if_the_hook_is_broken(account, fault):
    account.break_hook(BROKEN_HOOKS[fault])
    assert getmail(account, [HAM], stamping_recipe()) == 1
    assert stored(account.maildir) == []


def filing_recipe(account):
    arguments = f"arguments = ('-m', '{account.procmailrc()}')\n"
    return snippet("~/.config/getmail/getmailrc, to file") + arguments


def test_getmail_and_procmail_deliver_once_if_the_hook_is_broken(account):
    account.break_hook(BROKEN_HOOKS["failing"])
    assert getmail(account, [FORGED], filing_recipe(account)) == 0
    assert [folder for folder, _ in stored(account.maildir)] == ["INBOX"]


def test_getmail_files_spam_through_procmail(account):
    assert getmail(account, [SPAM, FORGED], filing_recipe(account)) == 0
    found = [(folder, stamps(raw)) for folder, raw in stored(account.maildir)]
    assert found == [("INBOX", ["ham"]), ("Junk", ["spam", "YES"])]


def mutt(account, mailbox, keys):
    """Press keys on the first message of a mailbox, quit, and return what the terminal showed."""
    settings = "set folder=~/Maildir spoolfile=~/Maildir delete=yes wait_key=no confirmappend=no\n"
    muttrc = account.write(".muttrc", settings + snippet("~/.muttrc", {"| less": "| cat"}))
    command = [require("mutt"), "-n", "-F", muttrc, "-f", mailbox, "-e", f"push {keys}<quit>"]
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    process = subprocess.Popen(
        ["timeout", "30", *command], start_new_session=True, **streams, **account.options()
    )
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as output, suppress(OSError):  # EIO, when mutt is gone.
        while piece := output.read(4096):
            shown += piece
    assert process.wait() == 0, shown
    return shown


def test_mutt_keys_learn_and_move(account):
    deliver(account.maildir, HAM)
    mutt(account, "=", ",s")
    assert [folder for folder, _ in stored(account.maildir)] == ["Junk"]
    assert account.labels(HAM) == ["spam"]
    mutt(account, "=.Junk", ",h")
    assert [folder for folder, _ in stored(account.maildir)] == ["INBOX"]
    assert account.labels(HAM) == ["ham"]


def test_a_mutt_key_explains(account):
    deliver(account.maildir, SPAM)
    explain = [account.programs / "spamfilter", "explain", "-"]
    expected = subprocess.check_output(explain, input=SPAM, **account.options())
    assert expected.splitlines()[-1] in mutt(account, "=", ",e")
