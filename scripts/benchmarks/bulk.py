"""Classifying, filtering and training in bulk, in turn with bogofilter."""

import os
import re
import shutil
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from scripts.benchmarks.newsletters import make_newsletter
from scripts.benchmarks.timing import LABELLED_SETS, seconds, write_labelled
from tests.support.mail import as_mbox, read_set
from tests.support.programs import SPAMFILTER, require

ROUNDS = 5
LONG_ROUNDS = 3
LONG_RUN_BYTES = 150_000_000


def kinds_of_mail(corpora: Path):
    """Yield the name of each kind, its distinct messages, and how many to time.

    Start-up weighs on 20,000 short messages, so those are also timed in longer runs.
    """
    old = [raw for _, raw in read_set(corpora / "spamassassin")]
    yield "spamassassin", old, (20_000, 100_000)
    short = [raw for name in LABELLED_SETS[1:] for _, raw in read_set(corpora / name)]
    yield "Enron", short, (20_000, 100_000)
    words = re.findall(r"\b[a-z]{2,12}\b", b" ".join(old[::20]).decode("latin-1"))
    modern = [make_newsletter(number, words) for number in range(1000)]
    if (corpora / "recent-spam").exists():
        modern += [raw for _, raw in read_set(corpora / "recent-spam")]
    yield "modern HTML", modern, (20_000,)


def run(scratch: Path, corpora: Path) -> None:
    home, words, out = scratch / "home", scratch / "words", scratch / "sorted"
    ours, theirs = (SPAMFILTER, "--home", home), (require("bogofilter"), "-d", words, "-M")

    def train(ham, spam):
        for folder in (home, words):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        return (
            seconds(*ours, "train", "--ham", ham, "--spam", spam),
            seconds(*theirs, "-n", stdin=ham) + seconds(*theirs, "-s", stdin=spam),
        )

    def classify(mbox, count):
        printed = scratch / "verdicts"
        our_time = seconds(*ours, "classify", "--json", mbox, stdout=printed)
        assert printed.read_bytes().count(b"\n") == count
        return our_time, seconds(*theirs, "-T", stdin=mbox, stdout=printed)

    def sort(mbox):
        our_time = seconds(*ours, "filter", mbox, "--out", out)
        shutil.rmtree(out)
        their_time = seconds(*theirs, "-p", "-e", stdin=mbox, stdout=out)
        out.unlink()
        return our_time, their_time

    print(
        "| Job | Messages | Ours, a second | bogofilter, a second | Ratio |\n|---|--:|--:|--:|--:|"
    )
    for sets in (LABELLED_SETS, LABELLED_SETS[:1]):
        folders = write_labelled(scratch, corpora, sets)
        count = sum(len(read_set(corpora / name)) for name in sets)
        name = "the four sets" if len(sets) > 1 else sets[0]
        _report(f"`train`, {name}", count, [train(*folders) for _ in range(ROUNDS)])
        size = sum(file.stat().st_size for file in home.iterdir())
        print(f"| Its model on disk: {size / count / 1000:.1f} kB a message | | | | |")
    mbox = scratch / "mail.mbox"
    for name, messages, counts in kinds_of_mail(corpora):
        for count in counts:
            with mbox.open("wb") as file:
                file.writelines(islice(cycle(as_mbox([raw]) for raw in messages), count))
            # Or writing it out would slow the first rounds.
            os.sync()
            rounds = range(ROUNDS if mbox.stat().st_size < LONG_RUN_BYTES else LONG_ROUNDS)
            _report(f"`classify --json`, {name}", count, [classify(mbox, count) for _ in rounds])
            _report(f"`filter --out`, {name}", count, [sort(mbox) for _ in rounds])


def _report(job, count, rounds):
    ours, theirs = map(median, zip(*rounds, strict=True))
    rates = f"{count / ours:,.0f} | {count / theirs:,.0f}"
    print(f"| {job} | {count:,} | {rates} | {theirs / ours:.1f} |", flush=True)
