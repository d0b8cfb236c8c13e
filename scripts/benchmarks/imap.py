"""Time the commands over IMAP and on the same Maildir, and a round on a large quiet account."""

import statistics
import threading
import time
from contextlib import closing
from pathlib import Path

from spamfilter.accounts.survey import BACKLOG_MESSAGES
from spamfilter.config import Config
from spamfilter.mailboxes import open_mailbox
from spamfilter.mailboxes.maildir.folder import SETTLING_SECONDS
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.folders import make_maildir
from tests.support.imap_proxy import ImapProxy
from tests.support.mail import make_mail, make_many, read_set
from tests.support.programs import spamfilter

INBOX_MESSAGES = 50_000
UNREAD = 200
RUNS = 5
PASSWORD_COMMAND = f"echo {PASSWORD}"


def run(scratch: Path, corpora: Path) -> None:
    compare_with_maildir(scratch, corpora)
    print()
    follow_large_inbox(scratch, INBOX_MESSAGES)


def follow_large_inbox(scratch: Path, size: int) -> None:
    """Measure whole commands through the proxy, which counts what the server sends."""
    with Dovecot() as dovecot:
        inbox = make_maildir(dovecot.maildir("ann"), make_many("ham", size - UNREAD))
        make_maildir(inbox, make_many("ham", UNREAD, start=size), flags="")
        make_maildir(inbox / ".Junk", make_many("spam", UNREAD))
        dovecot.hand_over()
        print(f"{size:,} in the inbox, {UNREAD} unread; the median of {RUNS} runs")
        with ImapProxy(dovecot) as proxy:
            sync = ["--home", _make_home(scratch / "large"), "sync"]
            spamfilter(*sync, "--ham", proxy.url("ann"), "--spam", proxy.url("ann", "Junk"))
            for _ in range(size // BACKLOG_MESSAGES):  # A round takes only so much old mail.
                spamfilter(*sync)
            for server in ("Dovecot", "without CONDSTORE and ESEARCH"):
                time.sleep(
                    SETTLING_SECONDS
                )  # Dovecot, too, rescans a folder that has just changed.
                spamfilter(*sync)
                costs = []
                for _ in range(RUNS):
                    received, start = proxy.received, time.perf_counter()
                    spamfilter(*sync)
                    costs.append((time.perf_counter() - start, proxy.received - received))
                seconds, received = map(statistics.median, zip(*costs, strict=True))
                print(f"nothing new, {server:30}{seconds:6.2f} s{received:10,} bytes")
                proxy.hide("CONDSTORE", "QRESYNC", "ESEARCH")
        for kind, path in [("IMAP", dovecot.url("ann")), ("Maildir", str(inbox))]:
            print(f"arrival to listing, {kind:23}{_time_notice(dovecot, path):6.2f} s")


def _time_notice(dovecot: Dovecot, path: str) -> float:
    """Time from a message's arrival until a program that was waiting has it in a listing."""
    config = Config(imap_password_command=PASSWORD_COMMAND)
    starts, times = [], []

    def deliver(client, number):
        starts.append(time.perf_counter())
        client.append("INBOX", make_mail("spam", number))

    with dovecot.client("ann") as client, open_mailbox(path, "", config) as mailbox:
        count = len(mailbox.listing())
        with closing(mailbox.changes(threading.Event(), 60)) as changes:
            next(changes)
            for number in range(RUNS):
                # Later, so that it arrives during the wait.
                (arrival := threading.Timer(1.5, deliver, [client, number])).start()
                while next(changes) and len(mailbox.listing()) == count + number:
                    pass
                times.append(time.perf_counter() - starts[number])
                arrival.join()
    return statistics.median(times)


def _make_home(home: Path) -> Path:
    home.mkdir(parents=True, exist_ok=True)
    (home / "config.toml").write_text(f'imap_password_command = "{PASSWORD_COMMAND}"\n')
    return home


def compare_with_maildir(scratch: Path, corpora: Path) -> None:
    mail = read_set(corpora / "spamassassin")
    with Dovecot() as dovecot:
        inbox = dovecot.maildir("ann")
        for folder, wanted in [(inbox, "ham"), (inbox / ".Junk", "spam")]:
            make_maildir(folder, (raw for label, raw in mail if label == wanted))
        dovecot.hand_over()
        remote = dovecot.url("ann"), dovecot.url("ann", "Junk")
        _time_commands(scratch / "warm", *remote)  # Dovecot builds its indexes.
        over_imap = _time_commands(scratch / "imap", *remote)
        direct = _time_commands(scratch / "direct", str(inbox), str(inbox / ".Junk"))
    print(f"{len(mail):,} messages; Dovecot on loopback, without TLS, shares the cores")
    print(f"{'':18}{'IMAP':>9}{'Maildir':>9}")
    for task, seconds in over_imap.items():
        print(f"{task:18}{seconds:7.2f} s{direct[task]:7.2f} s")


def _time_commands(scratch: Path, ham: str, spam: str) -> dict[str, float]:
    folders = ["--ham", ham, "--spam", spam]
    tasks = {
        "train": ("trained", ["train", *folders]),
        "classify": ("trained", ["classify", "--json", ham, spam]),
        "first sync": ("synced", ["sync", *folders]),
        "sync, nothing new": ("synced", ["sync"]),
    }
    seconds = {}
    for task, (name, arguments) in tasks.items():
        home = _make_home(scratch / name)
        start = time.perf_counter()
        spamfilter("--home", home, *arguments)
        seconds[task] = time.perf_counter() - start
    return seconds
