"""Time the commands over IMAP and on the same Maildir, and a round on a large quiet account."""

import statistics
import time
from pathlib import Path

from spamfilter.accounts.rounds.survey import BACKLOG_MESSAGES
from spamfilter.mailboxes.maildir.folder import SETTLING_SECONDS
from tests.support.dovecot import Dovecot
from tests.support.folders import make_maildir
from tests.support.imap_proxy import ImapProxy
from tests.support.mail import make_many, read_set
from tests.support.programs import spamfilter
from tests.support.watcher import use_password_file

INBOX_MESSAGES = 50_000
UNREAD = 200
RUNS = 5


def run(scratch: Path, corpora: Path) -> None:
    compare_with_maildir(scratch, corpora)
    print()
    count_first_download(scratch, corpora)
    follow_large_inbox(scratch, INBOX_MESSAGES)


def follow_large_inbox(scratch: Path, size: int) -> None:
    """Measure whole commands through the proxy, which counts what the server sends."""
    with Dovecot() as dovecot:
        inbox = make_maildir(dovecot.maildir("ann"), make_many("ham", size - UNREAD))
        make_maildir(inbox, make_many("ham", UNREAD, start=size), flags="")
        make_maildir(inbox / ".Junk", make_many("spam", UNREAD))
        dovecot.hand_over()
        print(f"{size:,} in the inbox, {UNREAD} unread; the median of {RUNS} runs")
        print("targets: 0.5 s and 20,000 bytes")
        with ImapProxy(dovecot) as proxy:
            home = _make_home(scratch / "large")
            spamfilter("--home", home, "init", "--yes", proxy.url("ann", ""))
            one_round = "--home", home, "run"
            for _ in range(size // BACKLOG_MESSAGES):  # A round takes only so much old mail.
                spamfilter(*one_round)
            for server in ("Dovecot", "without CONDSTORE and ESEARCH"):
                # Dovecot, too, rescans a folder that has just changed.
                time.sleep(SETTLING_SECONDS)
                spamfilter(*one_round)
                costs = []
                for _ in range(RUNS):
                    received, start = proxy.received, time.perf_counter()
                    spamfilter(*one_round)
                    costs.append((time.perf_counter() - start, proxy.received - received))
                seconds, received = map(statistics.median, zip(*costs, strict=True))
                print(f"nothing new, {server:30}{seconds:6.2f} s{received:10,} bytes")
                proxy.hide("CONDSTORE", "QRESYNC", "ESEARCH")


def count_first_download(scratch: Path, corpora: Path) -> None:
    mail = read_set(corpora / "spamassassin")
    with Dovecot() as dovecot, ImapProxy(dovecot) as proxy:
        _store(dovecot, mail)
        spamfilter("init", "--yes", "--home", _make_home(scratch / "init"), proxy.url("ann", ""))
    size = sum(len(raw) for _, raw in mail)
    print(
        f"init downloads {proxy.received / size:.3f} times the mail's {size:,} bytes (target 1.1)"
    )


def _store(dovecot: Dovecot, mail: list[tuple[str, bytes]]) -> Path:
    inbox = dovecot.maildir("ann")
    for folder, wanted in [(inbox, "ham"), (inbox / ".Junk", "spam")]:
        make_maildir(folder, (raw for label, raw in mail if label == wanted))
    dovecot.hand_over()
    return inbox


def _make_home(home: Path) -> Path:
    use_password_file(home)
    return home


def compare_with_maildir(scratch: Path, corpora: Path) -> None:
    mail = read_set(corpora / "spamassassin")
    with Dovecot() as dovecot:
        inbox = _store(dovecot, mail)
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
