"""Time the commands on the SpamAssassin set over IMAP, and on the same Maildir read directly."""

import shutil
import time
from pathlib import Path

from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.folders import make_maildir
from tests.support.mail import read_set
from tests.support.programs import spamfilter


def run(scratch: Path, corpora: Path) -> None:
    mail = read_set(corpora / "spamassassin")
    with Dovecot() as dovecot:
        inbox = dovecot.maildir("ann")
        for folder, wanted in [(inbox, "ham"), (inbox / ".Junk", "spam")]:
            make_maildir(folder, (raw for label, raw in mail if label == wanted))
        for path in (dovecot.folder / "home").rglob("*"):
            shutil.chown(path, "nobody", "nogroup")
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
        home = scratch / name
        home.mkdir(parents=True, exist_ok=True)
        (home / "config.toml").write_text(f'imap_password_command = "echo {PASSWORD}"\n')
        start = time.perf_counter()
        spamfilter("--home", home, *arguments)
        seconds[task] = time.perf_counter() - start
    return seconds
