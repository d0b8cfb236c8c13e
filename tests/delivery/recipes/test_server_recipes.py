"""The recipes in docs/server-recipes.md, with each server under an account of its own."""

import configparser
import re
import shlex
import shutil
import signal
import smtplib
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamfilter import SpamFilter
from spamfilter.mailboxes import folder_names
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
MOVED_SCRIPT = snippet("/etc/dovecot/sieve/moved.sieve")
# Stands in for the account `spamfilter`, as `nobody` does for `vmail`.
ACCOUNT = "daemon"
STAMPERS = ("postfix", "exim", "dovecot")
MARKED_FOLDERS = r"""
namespace inbox {
  mailbox Gone {
    special_use = \Trash
  }
  mailbox Unwanted {
    special_use = \Junk
  }
  mailbox Later {
    special_use = \Drafts
  }
}
"""


def address(user):
    return f"{user}@{smtp.DOMAIN}"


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
            "--mail-account vmail": "--mail-account nobody",
            "vmail": "nogroup",
            "pat@example.org": address("pat"),
        }

    def snippet(self, title):
        return snippet(title, self.places)

    def shell(self, title):
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "SPAMFILTER_HOME": self.model}
        script = self.snippet(title)
        return subprocess.check_output(["sh", "-ec", script], cwd=self.desk, env=environment)

    def start_daemon(self, *more):
        unit = configparser.ConfigParser()
        unit.read_string(self.snippet(UNIT).replace("\\\n", ""))
        program, command, *options = shlex.split(unit["Service"]["ExecStart"])
        assert command == "serve"
        account = as_account(unit["Service"]["User"], unit["Service"]["SupplementaryGroups"])
        self.daemon = Daemon(self.model, *options, *more, command=[program], env={}, **account)
        self._stack.enter_context(self.daemon)

    def start(self, stamper):
        self.start_daemon()
        self._start_dovecot(", with the hook" * (stamper == "dovecot"))
        self._port, self._client = self.dovecot.lmtp_port, smtplib.SMTP
        if stamper == "dovecot":
            self._client = smtplib.LMTP
        elif stamper == "postfix":
            settings = self.snippet("/etc/postfix/main.cf")
            self._port = self._stack.enter_context(smtp.postfix(self._port, settings))
        else:
            lines = self.snippet("Exim: main section"), self.snippet("Exim: data ACL")
            self._port = self._stack.enter_context(smtp.exim(self._port, *lines))

    def start_for_each_user(self):
        self.start_daemon("--per-user")
        self._start_dovecot(", for each user")
        self._port = self._stack.enter_context(smtp.postfix(self.dovecot.lmtp_port, ""))
        self._client = smtplib.SMTP

    @contextmanager
    def frozen_daemon(self):
        self.daemon.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.daemon.process.send_signal(signal.SIGCONT)

    def _start_dovecot(self, with_hook):
        self.places |= {"/etc/dovecot/sieve": self.folder, "/usr/local/lib/sieve": self.folder}
        files = ("95-spamfilter", "96-spamfilter-programs", "97-spamfilter-learning")
        settings = "".join(self.snippet(f"/etc/dovecot/conf.d/{name}.conf") for name in files)
        self.dovecot = Dovecot(f"protocols = imap lmtp\n{settings}{MARKED_FOLDERS}")
        self.places["sievec"] = f"{require('sievec')} -c {self.dovecot.config}"
        for name, title in {
            "junk.sieve": f"/etc/dovecot/sieve/junk.sieve{with_hook}",
            "moved.sieve": "/etc/dovecot/sieve/moved.sieve",
        }.items():
            (self.folder / name).write_text(self.snippet(title))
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
        with self.dovecot.client(address(user)) as client:
            if not client.folder_exists(target):
                client.create_folder(target)
            client.select_folder(source)
            messages = client.search()
            assert messages
            client.move(messages, target)
            assert client.search() == []
            assert client.select_folder(target)[b"EXISTS"] >= len(messages)

    def wait_for_moves(self, count):
        """Return the actions that the daemon has logged for moves, once there are that many."""
        wait_for(lambda: self.daemon.log().count(" MOVED ") >= count)
        return re.findall(r" MOVED .* action=(\w+)", self.daemon.log())

    def learned(self, raw, user=None):
        with SpamFilter(self.model, user=user) as spam_filter:
            entry = spam_filter.learned([identity(raw)])[0]
        return entry and (entry.label, entry.teacher)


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
    program = site.places["/opt/spamfilter"] / "bin/spamfilter-moved"
    command = [program, "--socket", site.daemon.socket, "--user", "pat", "--to", "Junk"]
    assert subprocess.run(command, input=HAM, **as_account("bin")).returncode != 0
    assert subprocess.run(command, input=SPAM, **as_account("nobody")).returncode == 0
    assert site.wait_for_moves(1) == ["spam"]
    assert (site.learned(HAM), site.learned(SPAM)) == (None, ("spam", "pat"))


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


def test_a_frozen_milter_lets_mail_through(site):
    site.start("postfix")
    with site.frozen_daemon():
        assert_delivered(site.receive("pat", FORGED), FORGED, None, "INBOX")


@pytest.mark.parametrize("stamper", STAMPERS)
def test_moves_teach_the_site_in_the_users_name(site, stamper):
    site.start(stamper)
    assert_delivered(site.receive("pat", SPAM), SPAM, "spam", "Junk")
    site.move("pat", "Junk", "INBOX")
    site.wait_for_moves(1)
    assert site.learned(SPAM) == ("ham", address("pat"))
    site.move("pat", "INBOX", "Junk")
    site.wait_for_moves(2)
    assert site.learned(SPAM) == ("spam", address("pat"))
    assert "Error" not in site.dovecot.log()


def test_deleting_or_tidying_spam_teaches_nothing(site):
    site.start("dovecot")
    folders = ["Gone", "Deleted Items", "Bin", "Papierkorb", "Корзина", "Junk.Old", "Spam"]
    for user, folder in enumerate(folders):
        site.receive(f"user{user}", SPAM)
        site.move(f"user{user}", "Junk", folder)
    site.receive("pat", HAM)
    site.move("pat", "INBOX", "Archive")
    site.move("pat", "Archive", "Spam")
    site.move("pat", "Spam", "Lists.Café")
    # Sieve itself passes over the marked trash and the archiving.
    assert site.wait_for_moves(len(folders) + 1) == ["none"] * (len(folders) - 1) + ["spam", "ham"]
    assert site.learned(SPAM) is None


def test_moves_teach_what_they_would_teach_a_round(site):
    site.start("dovecot")
    site.receive("pat", HAM)
    # Each folder in turn, with what the move there teaches. None starts no program.
    tour = [
        *[("Archive", None), ("Trash", None), ("Papierkorb", None), ("INBOX", None)],
        *[("Bulk", None), ("INBOX", None)],
        *[("Unsure", "none"), ("INBOX", "ham"), ("Junk.Old", "none"), ("INBOX", "ham")],
        *[("Unwanted", "spam"), ("Archive", "ham"), ("Unwanted", "spam"), ("Later", None)],
        *[("Courrier indésirable", "spam"), ("INBOX", "ham"), ("Спам", "spam"), ("Archive", "ham")],
    ]
    source, expected = "INBOX", []
    for target, action in tour:
        site.move("pat", source, target)
        source = target
        expected += [action] if action else []
        assert site.wait_for_moves(len(expected)) == expected, target
    assert site.learned(HAM) == ("ham", address("pat"))
    assert not re.search("Error|Warning", site.dovecot.log())


@given(st.from_regex(folder_names._JUNK, fullmatch=True), st.sampled_from([str.title, str.lower]))
@settings(max_examples=1000, deadline=None, derandomize=True)
def test_sieve_listens_for_every_name_of_junk(name, spell):
    words = re.search(r"\[\s*(\"junk\".*?)\]", MOVED_SCRIPT, re.DOTALL)[1]
    # As Sieve does, `bytes.lower` folds only ASCII.
    heard = spell(name).encode().lower()
    is_heard = any(word.encode() in heard for word in re.findall('"(.*?)"', words))
    assert is_heard != heard.startswith(b"bulk")


def test_a_frozen_daemon_holds_up_no_mail_client_and_misses_no_lesson(site):
    site.start("dovecot")
    large = SPAM + b"more of the same\n" * 60_000
    site.receive("pat", *make_many("spam", 5, start=2000))
    with site.frozen_daemon():
        site.move("pat", "Junk", "INBOX")
        site.move("pat", "INBOX", "Junk")
        with site.dovecot.client(address("pat")) as client:
            client.append("Junk", large)
    assert site.wait_for_moves(11) == ["ham"] * 5 + ["spam"] * 6
    assert site.learned(large)[0] == site.learned(make_many("spam", 1, 2000)[0])[0] == "spam"
    assert "Error" not in site.dovecot.log()


def test_moves_succeed_while_the_daemon_is_down(site):
    site.start("dovecot")
    before = site.receive("pat", SPAM)
    site.daemon.stop()
    site.move("pat", "Junk", "INBOX")
    site.move("pat", "INBOX", "Junk")
    assert site.mail("pat") == before
    assert site.learned(SPAM) is None
    assert "the daemon was not told" in site.dovecot.log()


def test_each_user_gets_their_own_way(site):
    require("spamc")
    site.start_for_each_user()
    assert_delivered(site.receive("pat", SPAM), SPAM, "spam", "Junk")
    site.move("pat", "Junk", "Kept")
    site.wait_for_moves(1)
    assert_delivered(site.receive("pat", SPAM), SPAM, "ham", "INBOX")
    assert_delivered(site.receive("kim", SPAM), SPAM, "spam", "Junk")

    (site.desk / "missed.eml").write_bytes(HAM)
    assert b"ok  users" in site.shell("Teach and check one user")
    assert site.learned(HAM, address("pat")) == ("spam", "")
    assert site.learned(HAM) is site.learned(SPAM) is None
    assert "Error" not in site.dovecot.log()
