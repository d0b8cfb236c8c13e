"""Time rounds over 50,000 Maildir messages: the first, nothing new, ten moved and ten new."""

import statistics
import time
from pathlib import Path

from spamfilter.message.stamp import stamp
from spamfilter.results import LABELS, Result
from tests.support.folders import deliver, make_maildir, refile
from tests.support.mail import make_mail
from tests.support.programs import spamfilter

HAM, SPAM, UNREAD, MOVED, RUNS = 38_000, 10_000, 2_000, 10, 5


def run(scratch: Path, corpora: Path) -> None:
    inbox = make_maildir(scratch / "Maildir", (make_mail("ham", n) for n in range(HAM)))
    junk = make_maildir(inbox / ".Junk", (make_mail("spam", n) for n in range(SPAM)))
    for number in range(SPAM, SPAM + UNREAD):
        deliver(junk, stamp(make_mail("spam", number), Result("spam", 1.0, 20.0)))

    def seconds(expected: str, command: str, *arguments: object) -> float:
        start = time.perf_counter()
        said = spamfilter(command, "--home", scratch / "sync-home", *arguments).stdout.decode()
        assert expected in said, said
        return time.perf_counter() - start

    print(f"{HAM + SPAM + UNREAD:,} generated messages, {UNREAD:,} of them judged and unread")
    first = seconds(f"Learned {HAM + SPAM:,} new", "sync", "--ham", inbox, "--spam", junk)
    print(f"first sync   {first:6.2f} s")
    idle = [seconds("Learned 0 new and relabelled 0", "run") for _ in range(RUNS)]
    print(f"nothing new  {statistics.median(idle):6.2f} s (median of {RUNS}; target 0.5 s)")
    moved = []
    for _ in range(RUNS):
        for file in sorted((junk / "cur").iterdir())[:MOVED]:
            refile(file, inbox, "S")
        moved.append(seconds(f"relabelled {MOVED}", "sync"))
    print(f"{MOVED} moved     {statistics.median(moved):6.2f} s (median of {RUNS}; target 2 s)")
    arrived = []
    for start in range(2 * HAM, 2 * HAM + RUNS * MOVED, MOVED):
        for number in range(start, start + MOVED):
            deliver(inbox, make_mail(LABELS[number % 2], number))
        arrived.append(seconds("Moved", "run"))
    print(f"{MOVED} new       {statistics.median(arrived):6.2f} s (median of {RUNS}; target 0.5 s)")
