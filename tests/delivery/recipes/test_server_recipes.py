"""The recipes in docs/server-recipes.md, with each server under an account of its own."""

import configparser
import shlex
import shutil
import smtplib
import subprocess
from contextlib import ExitStack

import pytest

from spamfilter import SpamFilter
from spamfilter.message.identity import identity
from tests.support import smtp
from tests.support.accounts import as_account, make_folder, public_folder
from tests.support.daemon import Daemon, wait_for
from tests.support.dovecot import Dovecot
from tests.support.mail import as_mbox, make_many
from tests.support.programs import free_port, require
from tests.support.recipes import CASES, FORGED, HAM, SPAM, assert_delivered, stamps, stored
from tests.support.snippets import snippet

UNIT = "/etc/systemd/system/spamfilter.service"
# Stands in for the account `spamfilter`, as `nobody` does for `vmail`.
ACCOUNT = "daemon"
STAMPERS = ("postfix", "exim", "dovecot")


class Site:
    """A mail server set up by the manual, with scratch paths, free ports and stock accounts."""

    def __init__(self, stack, installed, model):
        self._stack = stack
        self.folder = stack.enter_context(public_folder())
        self.model = shutil.copytree(model, self.folder / "model")
        subprocess.run(["chown", "-R", f"{ACCOUNT}:", self.model], check=True)
        self.model.chmod(0o700)
        # Where root types the commands: no other account can read it.
        self.desk = self.folder / "desk"
        self.desk.mkdir(0o700)
        self.places = {
            "/opt/spamfilter": installed,
            "/run/spamfilter": make_folder(self.folder / "run", ACCOUNT),
            "7830": free_port(),
            "7831": free_port(),
            "User=spamfilter": f"User={ACCOUNT}",
            "-u spamfilter": f"-u {ACCOUNT}",
            "vmail": "nogroup",
        }

    def snippet(self, title):
        return snippet(title, self.places)

    def shell(self, title):
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "SPAMFILTER_HOME": self.model}
        script = self.snippet(title)
        return subprocess.check_output(["sh", "-ec", script], cwd=self.desk, env=environment)

    def start_daemon(self):
        unit = configparser.ConfigParser()
        unit.read_string(self.snippet(UNIT).replace("\\\n", ""))
        program, command, *options = shlex.split(unit["Service"]["ExecStart"])
        assert command == "serve"
        account = as_account(unit["Service"]["User"], unit["Service"]["SupplementaryGroups"])
        self.daemon = Daemon(self.model, *options, command=[program], env={}, **account)
        self._stack.enter_context(self.daemon)

    def start(self, stamper):
        self.start_daemon()
        self._start_dovecot(with_hook=stamper == "dovecot")
        self._port, self._client = self.dovecot.lmtp_port, smtplib.SMTP
        if stamper == "dovecot":
            self._client = smtplib.LMTP
        elif stamper == "postfix":
            settings = self.snippet("/etc/postfix/main.cf")
            self._port = self._stack.enter_context(smtp.postfix(self._port, settings))
        else:
            lines = self.snippet("Exim: main section"), self.snippet("Exim: data ACL")
            self._port = self._stack.enter_context(smtp.exim(self._port, *lines))

    def _start_dovecot(self, with_hook):
        self.places |= {"/etc/dovecot/sieve": self.folder, "/usr/local/lib/sieve": self.folder}
        files = ("95-spamfilter", "96-spamfilter-programs", "97-spamfilter-learning")
        settings = "".join(self.snippet(f"/etc/dovecot/conf.d/{name}.conf") for name in files)
        self.dovecot = Dovecot(f"protocols = imap lmtp\n{settings}")
        self.places["sievec"] = f"{require('sievec')} -c {self.dovecot.config}"
        for name, title in {
            "junk.sieve": "/etc/dovecot/sieve/junk.sieve" + ", with the hook" * with_hook,
            "learn-spam.sieve": "/etc/dovecot/sieve/learn-spam.sieve",
            "learn-ham.sieve": "/etc/dovecot/sieve/learn-ham.sieve",
            "spamfilter-learn": "/usr/local/lib/sieve/spamfilter-learn",
        }.items():
            (self.folder / name).write_text(self.snippet(title))
        require("spamc")
        self.shell("Offer the hook to Sieve" if with_hook else "Compile the script")
        self.shell("Offer the learner to Sieve")
        self._stack.enter_context(self.dovecot)
        self._stack.callback(lambda: print(self.dovecot.log(), self.daemon.log()))

    def receive(self, user, *messages):
        """Send mail to a user who has none, and return it as Dovecot stored it."""
        smtp.send(self._port, user, *messages, client=self._client)
        wait_for(lambda: len(self.mail(user)) >= len(messages))
        return self.mail(user)

    def mail(self, user):
        return stored(self.dovecot.maildir(user))

    def move(self, user, source, target):
        with self.dovecot.client(user) as client:
            if not client.folder_exists(target):
                client.create_folder(target)
            client.select_folder(source)
            client.move(client.search(), target)
            assert client.search() == []
            assert client.select_folder(target)[b"EXISTS"] == 1

    def label(self, raw):
        with SpamFilter(self.model) as spam_filter:
            return spam_filter.labels([identity(raw)])[0]


@pytest.fixture
def site(installed, model):
    with ExitStack() as stack:
        yield Site(stack, installed, model)


def test_systemd_accepts_the_unit(site):
    unit = site.folder / "spamfilter.service"
    unit.write_text(site.snippet(UNIT))
    done = subprocess.run([require("systemd-analyze"), "verify", unit], capture_output=True)
    # A misspelt setting is only a warning.
    assert (done.returncode, b"spamfilter" in done.stderr) == (0, False), done.stderr


def test_the_daemon_reads_the_model_that_training_writes(site):
    shutil.rmtree(site.model)
    make_folder(site.model, ACCOUNT)
    site.start_daemon()
    for label in ("ham", "spam"):
        (site.desk / f"{label}.mbox").write_bytes(as_mbox(make_many(label, 200)))
    assert b"FIX" not in site.shell("Train and check")
    assert b"Spam: True" in site.daemon.ask("CHECK", SPAM)


def test_an_account_outside_the_group_cannot_train(site):
    site.start_daemon()
    command = ["sh", "-c", site.snippet("/usr/local/lib/sieve/spamfilter-learn"), "learn", "spam"]
    assert subprocess.run(command, input=HAM, **as_account("bin")).returncode != 0
    assert site.label(HAM) is None
    assert subprocess.run(command, input=HAM, **as_account("nobody")).returncode == 0
    assert site.label(HAM) == "spam"


@pytest.mark.parametrize("stamper", STAMPERS)
def test_only_spam_is_filed(site, stamper):
    site.start(stamper)
    for user, case in CASES.items():
        assert_delivered(site.receive(user, case[0]), *case)
    assert site.daemon.log().count("verdict=") == len(CASES)
    assert "Error" not in site.dovecot.log()


@pytest.mark.parametrize("stamper", STAMPERS)
def test_messages_on_one_connection_get_their_own_verdicts(site, stamper):
    site.start(stamper)
    found = [(folder, stamps(raw)) for folder, raw in site.receive("pat", SPAM, HAM, FORGED)]
    assert found == [("INBOX", ["ham"]), ("INBOX", ["ham"]), ("Junk", ["spam", "YES"])]


@pytest.mark.parametrize("stamper", STAMPERS)
def test_mail_reaches_the_inbox_while_the_daemon_is_down(site, stamper):
    site.start(stamper)
    site.daemon.stop()
    verdict = "unscored" if stamper == "dovecot" else None
    for user, (raw, _, _) in CASES.items():
        assert_delivered(site.receive(user, raw), raw, verdict, "INBOX")
    spaced = site.receive("kim", b"X-Spam-Flag :\n YES\n" + HAM)
    assert_delivered(spaced, HAM, verdict, "INBOX")
    site.daemon.start()
    assert_delivered(site.receive("pat", SPAM), SPAM, "spam", "Junk")


def test_sieve_ignores_a_forged_stamp_if_the_hook_is_gone(site):
    site.start("dovecot")
    (site.folder / "spamfilter-hook").unlink()
    ((folder, copy),) = site.receive("pat", FORGED)
    assert (folder, copy.endswith(FORGED)) == ("INBOX", True)


@pytest.mark.parametrize("stamper", STAMPERS)
def test_moving_mail_out_of_junk_retrains_the_model(site, stamper):
    site.start(stamper)
    assert_delivered(site.receive("pat", SPAM), SPAM, "spam", "Junk")
    assert site.label(SPAM) is None

    site.move("pat", "Junk", "INBOX")
    assert site.label(SPAM) == "ham"
    assert [folder for folder, _ in site.receive("kim", SPAM)] == ["INBOX"]

    site.move("pat", "INBOX", "Junk")
    assert site.label(SPAM) == "spam"
    assert [folder for folder, _ in site.receive("lee", SPAM)] == ["Junk"]
    assert "Error" not in site.dovecot.log()


def test_deleting_from_junk_teaches_nothing(site):
    site.start("dovecot")
    for user, trash in enumerate(["Trash", "Deleted Items", "Deleted Messages"]):
        site.receive(f"user{user}", SPAM)
        site.move(f"user{user}", "Junk", trash)
    assert site.label(SPAM) is None


def test_a_large_message_uploaded_to_junk_is_learned(site):
    site.start("dovecot")
    large = SPAM + b"more of the same\n" * 60_000
    with site.dovecot.client("pat") as client:
        client.append("Junk", large)
    assert site.label(large) == "spam"


def test_moves_succeed_while_the_daemon_is_down(site):
    site.start("dovecot")
    before = site.receive("pat", SPAM)
    site.daemon.stop()
    site.move("pat", "Junk", "INBOX")
    site.move("pat", "INBOX", "Junk")
    assert site.mail("pat") == before
    assert site.label(SPAM) is None
