"""10,000 messages from 50 clients, with training going on and the daemon killed midway."""

import itertools
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from spamfilter import SpamFilter
from spamfilter.message.stamp import splice
from tests.support.daemon import Daemon, run_hook
from tests.support.mail import read_set

STAMP = re.compile(rb"^X-Spamfilter: .*\n(?:X-Spam-Flag: YES\r?\n)?", re.MULTILINE)


class Outcome(NamedTuple):
    whole: int
    stamped: int
    lessons: int
    memory_mb: list[float]
    """The daemon's resident size after each tenth of the mail. It is killed after the fifth."""
    readers_mb: float


def soak(home, messages, lessons, clients) -> Outcome:
    """Deliver one message in ten through the hook, and the rest through spamc."""
    finished = threading.Event()
    progress = itertools.count(1)
    tenth = len(messages) // 10
    memory_mb = []
    restarting = threading.Lock()

    def deliver(number, raw):
        if number % 10:
            out = daemon.spamc("-s", 1 << 26, stdin=raw).stdout
        else:
            out = run_hook(raw, "--home", home)
        if (done := next(progress)) % tenth == 0:
            with restarting:
                memory_mb.append(daemon.memory_mb())
                if done == 5 * tenth:
                    daemon.stop(signal.SIGKILL)
                    daemon.start()
        # While the daemon is down, spamc hands back the original.
        if out == raw:
            return True, False
        whole = STAMP.sub(b"", out, count=1) == b"".join(splice(raw, b""))
        return whole, whole and b"; probability=" in STAMP.search(out)[0]

    def teach():
        taught = 0
        for label, raw in lessons:
            taught += daemon.spamc("-L", label, stdin=raw).returncode == 0
            if finished.wait(0.02):
                break
        return taught

    with Daemon(home) as daemon, ThreadPoolExecutor(clients + 1) as threads:
        teacher = threads.submit(teach)
        try:
            whole, stamped = zip(*threads.map(deliver, itertools.count(), messages), strict=True)
        finally:
            finished.set()
        return Outcome(sum(whole), sum(stamped), teacher.result(), memory_mb, daemon.readers_mb())


def run(scratch: Path, corpora: Path) -> None:
    mail = read_set(corpora / "spamassassin")
    known, lessons = mail[: len(mail) // 2], mail[len(mail) // 2 :]
    with SpamFilter(scratch / "soak") as spam_filter:
        spam_filter.learn(
            ham=[raw for label, raw in known if label == "ham"],
            spam=[raw for label, raw in known if label == "spam"],
        )
    messages = [raw for _, raw in itertools.islice(itertools.cycle(mail), 10_000)]
    began = time.perf_counter()
    outcome = soak(scratch / "soak", messages, lessons, clients=50)
    print(f"{len(messages):,} messages from 50 clients in {time.perf_counter() - began:.0f} s")
    print(f"whole {outcome.whole:,}, with a verdict {outcome.stamped:,}")
    print(f"learned meanwhile {outcome.lessons:,}")
    print("daemon MB after each tenth:", *(f"{size:.0f}" for size in outcome.memory_mb))
    print(f"and its readers at the end: {outcome.readers_mb:.0f} MB")
    if outcome.whole != len(messages):
        raise SystemExit("Some mail did not come back whole.")
