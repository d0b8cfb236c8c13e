"""Time `history` over a year of 100,000 messages, and what recording adds to a bulk training."""

import statistics
import time
from pathlib import Path

from scripts.benchmarks.timing import seconds
from tests.support.mail import as_mbox, make_many
from tests.support.programs import SPAMFILTER
from tests.support.year import record_year

MESSAGES, TRAINED_EACH, RUNS = 100_000, 10_000, 5
VIEWS = (
    (),
    ("--summary",),
    ("--sender", "nobody"),
    ("--subject", "prize"),
    ("--json", "--verdict", "unsure"),
    ("--json",),
)


def run(scratch: Path, corpora: Path) -> None:
    home = scratch / "year"
    began = time.perf_counter()
    acts = record_year(home, MESSAGES)
    each = 1000 * (time.perf_counter() - began) / acts
    size = (home / "history.db").stat().st_size / 1e6
    print(
        f"{MESSAGES:,} generated messages in {acts:,} rounds: {size:.0f} MB, {each:.0f} ms a round"
    )
    for view in VIEWS:
        command = SPAMFILTER, "history", "--home", home, *view
        median = statistics.median(seconds(*command, stdout=scratch / "out") for _ in range(RUNS))
        lines = (scratch / "out").read_bytes().count(b"\n")
        print(f"history {' '.join(view):<24} {median:5.2f} s for {lines:,} lines (target 0.5 s)")

    options = []
    for label in ("ham", "spam"):
        (scratch / label).write_bytes(as_mbox(make_many(label, TRAINED_EACH)))
        options += [f"--{label}", scratch / label]
    times: dict[int, list[float]] = {0: [], 400: []}
    for turn in range(RUNS):
        for days, taken in times.items():
            (home := scratch / f"train-{turn}-{days}").mkdir()
            (home / "config.toml").write_text(f"history_days = {days}\n")
            taken.append(seconds(SPAMFILTER, "train", "--home", home, *options))
    off, on = map(statistics.median, times.values())
    print(f"train {2 * TRAINED_EACH:,}: {on:.2f} s, and {off:.2f} s with history_days = 0")
    print(f"undo of that: {seconds(SPAMFILTER, 'undo', '--home', home):.2f} s")
