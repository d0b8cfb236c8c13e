"""The daemon with many clients: beside bogofilter in bulk, beside rspamd, and among costly mail."""

import itertools
import shutil
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts.benchmarks.timing import seconds
from spamfilter import SpamFilter
from tests.support.daemon import Daemon, spamd_request
from tests.support.load import ask_all
from tests.support.mail import as_mbox, read_set
from tests.support.programs import require
from tests.support.rspamd import rspamd

CLIENTS = 32
ROUNDS = 5
HOGS = 4
COSTLY = b"Content-Type: text/html\n\n" + b"<b>" * 700_000


def run(scratch: Path, corpora: Path) -> None:
    mail = read_set(corpora / "spamassassin")
    known, new = mail[: len(mail) // 2], [raw for _, raw in mail[len(mail) // 2 :]]
    folders = {name: [raw for label, raw in known if label == name] for name in ("ham", "spam")}
    with SpamFilter(scratch / "load") as spam_filter:
        spam_filter.learn(**folders)
    bogofilter, mbox = (require("bogofilter"), "-d", scratch, "-M"), scratch / "mbox"
    for name, flag in (("ham", "-n"), ("spam", "-s")):
        mbox.write_bytes(as_mbox(folders[name]))
        seconds(*bogofilter, flag, stdin=mbox)
    mbox.write_bytes(as_mbox(new))

    with Daemon(scratch / "load") as daemon:
        for clients in (1, 8, CLIENTS):
            _compare(
                f"{clients} at a time",
                lambda clients=clients: _rate(daemon.socket, new, clients),
                "bogofilter -M -T",
                lambda: len(new) / seconds(*bogofilter, "-T", stdin=mbox),
            )
        _among_hogs(daemon, new[:1000])
        if not shutil.which("rspamd"):
            print("rspamd is not installed, so it is left out.")
            return
        with rspamd(folders) as path:
            _compare(
                f"{CLIENTS} at a time",
                lambda: _rate(daemon.socket, new, CLIENTS),
                "rspamd with only Bayes",
                lambda: _rate(path, new, CLIENTS),
            )


def _rate(path, messages, clients):
    requests = [spamd_request("CHECK", raw) for raw in messages]
    began = time.perf_counter()
    replies = ask_all(path, requests, clients)
    elapsed = time.perf_counter() - began
    scores = [float(reply.split(b";")[1].split(b"/")[0]) for reply in replies]
    assert min(scores) < 0 < max(scores), "the filter is not judging"
    return len(messages) / elapsed


def _compare(name, ours, yardstick, theirs):
    """Take turns, so that both meet the same noise."""
    pairs = [(ours(), theirs()) for _ in range(ROUNDS)]
    first, second = map(statistics.median, zip(*pairs, strict=True))
    ratio = statistics.median(one / other for one, other in pairs)
    print(f"{name:14}{first:7,.0f} messages/s   {yardstick:24}{second:7,.0f}   ratio {ratio:.2f}")


def _among_hogs(daemon, messages):
    finished = threading.Event()

    def hog():
        for _ in itertools.takewhile(lambda _: not finished.is_set(), range(10_000)):
            daemon.score(COSTLY)

    alone = _rate(daemon.socket, messages, 1)
    with ThreadPoolExecutor(HOGS) as threads:
        hogs = [threads.submit(hog) for _ in range(HOGS)]
        try:
            among = _rate(daemon.socket, messages, 1)
        finally:
            finished.set()
    for each in hogs:
        each.result()
    print(f"One client: {alone:,.0f} messages/s; beside {HOGS} sending 2 MB of tags, {among:,.0f}")
