"""Time `sync` over 50,000 Maildir messages: the first run, nothing new, and ten moved."""

import statistics
import time
from pathlib import Path

from spamfilter.message.stamp import stamp
from spamfilter.results import Result
from tests.support.folders import deliver, make_maildir, refile
from tests.support.mail import make_mail
from tests.support.programs import spamfilter

HAM, SPAM, UNREAD, MOVED, RUNS = 38_000, 10_000, 2_000, 10, 5


def run(scratch: Path, corpora: Path) -> None:
    inbox = make_maildir(scratch / "Maildir", (make_mail("ham", n) for n in range(HAM)))
    junk = make_maildir(inbox / ".Junk", (make_mail("spam", n) for n in range(SPAM)))
    for number in range(SPAM, SPAM + UNREAD):
        deliver(junk, stamp(make_mail("spam", number), Result("spam", 1.0, 20.0)))

    def seconds(expected: str, *arguments: object) -> float:
        start = time.perf_counter()
        said = spamfilter("sync", "--home", scratch / "sync-home", *arguments).stdout.decode()
        assert expected in said, said
        return time.perf_counter() - start

    print(f"{HAM + SPAM + UNREAD:,} generated messages, {UNREAD:,} of them judged and unread")
    first = seconds(f"Learned {HAM + SPAM:,} new", "--ham", inbox, "--spam", junk)
    print(f"first sync   {first:6.2f} s")
    idle = [seconds("Learned 0 new and relabelled 0") for _ in range(RUNS)]
    print(f"nothing new  {statistics.median(idle):6.2f} s (median of {RUNS}; target 1 s)")
    moved = []
    for _ in range(RUNS):
        for file in sorted((junk / "cur").iterdir())[:MOVED]:
            refile(file, inbox, "S")
        moved.append(seconds(f"relabelled {MOVED}"))
    print(f"{MOVED} moved     {statistics.median(moved):6.2f} s (median of {RUNS}; target 2 s)")
