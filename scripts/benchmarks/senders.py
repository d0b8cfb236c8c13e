"""Measure the CPU time that the lists of senders cost, in bulk and at a start."""

import statistics
import time
from pathlib import Path

from spamfilter import SpamFilter
from spamfilter.engine.reading import read_or_give_up
from spamfilter.engine.senders.editing import put_on, sender_of
from spamfilter.engine.senders.lists import Lists
from tests.support.mail import read_set

ENTRIES, RUNS = 5000, 5


def run(scratch: Path, corpora: Path) -> None:
    mail = read_set(corpora / "spamassassin")[::2]
    messages = [raw for _, raw in mail]
    ham, spam = ([raw for label, raw in mail if label == each] for each in ("ham", "spam"))
    # Every good message matches, which is the costliest case.
    known = {sender for raw in ham if (sender := sender_of(read_or_give_up(raw)))}
    entries = [*known, *(f"person{n}@host{n}.example" for n in range(ENTRIES - len(known)))]
    homes = {"empty lists": str(scratch / "empty"), f"{ENTRIES:,} allowed": str(scratch / "full")}
    put_on(str(scratch / "full"), "allowed", entries)
    for home in homes.values():
        with SpamFilter(home) as spam_filter:
            spam_filter.learn(ham[:300], spam[:300])
    bulk, start = ({name: [] for name in homes} for _ in range(2))
    for _ in range(RUNS):
        for name, home in homes.items():
            with SpamFilter(home) as spam_filter:
                began = time.process_time()
                Lists(home).refresh(spam_filter.config)
                loaded = time.process_time()
                list(spam_filter.classify_many(messages))
                bulk[name].append((time.process_time() - loaded) / len(messages))
                start[name].append(loaded - began)
    for name in homes:
        each, once = 1e6 * statistics.median(bulk[name]), 1e3 * statistics.median(start[name])
        print(f"{name:<14} {each:6.1f} µs a message in bulk, {once:5.2f} ms to read the lists")
