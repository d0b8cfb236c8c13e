"""Every other command, and the Python interface, on one message and on many."""

import time
from pathlib import Path

from scripts.benchmarks.timing import seconds, write_labelled
from spamfilter import SpamFilter
from tests.support.mail import read_set
from tests.support.programs import SPAMFILTER


def run(scratch: Path, corpora: Path) -> None:
    ham, spam = write_labelled(scratch, corpora, ["spamassassin"])
    messages = [raw for _, raw in read_set(corpora / "spamassassin")]
    index, one = corpora / "spamassassin/index", corpora / "spamassassin/data/03000.eml"
    maildir, home, backup = scratch / "Maildir", scratch / "home", scratch / "model.jsonl"
    for part in ("cur", "new", "tmp"):
        (maildir / part).mkdir(parents=True)
    for number, raw in enumerate(messages):
        (maildir / "cur" / f"{number}.host:2,S").write_bytes(raw)

    def command(job, *arguments):
        print(f"| {job} | {seconds(SPAMFILTER, '--home', home, *arguments):.2f} s |", flush=True)

    def call(job, function, count=1):
        began = time.perf_counter()
        function()
        print(f"| {job} | {1000 * (time.perf_counter() - began) / count:.2f} ms a message |")

    print(f"The set and the model hold {len(messages):,} messages.\n\n| Job | Time |\n|---|--:|")
    command("`train`", "train", "--ham", ham, "--spam", spam)
    command("`train`, all known", "train", "--ham", ham, "--spam", spam)
    command("`classify`, one message", "classify", one)
    command("`classify`, mbox", "classify", ham, spam)
    command("`classify`, Maildir", "classify", maildir)
    command("`explain`, one message", "explain", one)
    command("`explain`, the 1,896 spam", "explain", spam)
    command(
        "`filter --move-spam-to`, Maildir", "filter", maildir, "--move-spam-to", maildir / ".Junk"
    )
    command("`retrain`", "retrain")
    command("`export`", "export", backup)
    command("`import`", "import", "--replace", backup)
    command("`evaluate`", "evaluate", "--index", index)
    command(
        "`evaluate --report`", "evaluate", "--index", index, "--report", scratch / "report.html"
    )
    with SpamFilter(home) as spam_filter:
        call("`classify_many`", lambda: list(spam_filter.classify_many(messages)), len(messages))
        call("`classify`", lambda: list(map(spam_filter.classify, messages)), len(messages))
        new = [raw + b"Once more.\n" for raw in messages[3000:3020]]
        call("`learn`, one at a time", lambda: [spam_filter.learn([raw]) for raw in new], len(new))
    command("`forget`, the 1,896 spam", "forget", spam)
