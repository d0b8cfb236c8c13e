"""A month in a person's inbox, for each habit and set: the spam caught, and the good mail junked.

`init` learns the start of a set, and the rest arrives over 30 days. For more choices, such as
another checkout to compare with, run: python -m scripts.benchmarks.month --help
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from tests.support.corpora import SOURCE
from tests.support.mail import read_set
from tests.support.month import HABITS, Outcome, live_month


def _options() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    sets = ["spamassassin", "enron1", "enron2", "enron3"]
    parser.add_argument("--sets", nargs="+", default=sets)
    parser.add_argument("--habits", nargs="+", default=list(HABITS), choices=HABITS)
    parser.add_argument("--past", type=float, default=0.5, help="The share that `init` learns.")
    parser.add_argument("--every", type=int, default=1, help="Take only every Nth message.")
    parser.add_argument("--rounds", type=int, default=1, help="Rounds a day.")
    parser.add_argument("--jobs", type=int, default=2, help="Months to live at once.")
    parser.add_argument("--baseline", help="Another checkout, to run with the dragging habit.")
    return parser


def _live(
    scratch: Path, folder: Path, habit: str, checkout: str | None, options: argparse.Namespace
) -> Outcome:
    if checkout:
        sys.path.insert(0, checkout)
    mails = read_set(folder)[:: options.every]
    cut = int(len(mails) * options.past)
    with tempfile.TemporaryDirectory(dir=scratch) as own:
        return live_month(Path(own), mails[:cut], mails[cut:], HABITS[habit], options.rounds)


def run(scratch: Path, corpora: Path, options: argparse.Namespace | None = None) -> None:
    options = options or _options().parse_args([])
    rows = [(habit, None) for habit in options.habits]
    rows += [("drags", options.baseline)] if options.baseline else []
    print("Spam caught (and as a share of the first habit's catch), and ham junked")
    # Each month gets a new process, so that it imports its own checkout.
    with ProcessPoolExecutor(options.jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
        months = {
            name: [pool.submit(_live, scratch, corpora / name, *row, options) for row in rows]
            for name in options.sets
            if (corpora / name).is_dir()
        }
        for name, futures in months.items():
            first = futures[0].result()
            print(f"\n{name}")
            for (habit, checkout), future in zip(rows, futures, strict=True):
                spam, caught, ham, junked = future.result()
                share = caught / spam / (first.spam_caught / first.spam)
                title = f"{habit} (baseline)" if checkout else habit
                print(
                    f"  {title:<22} {caught / spam:6.1%} of {spam:,} ({share:4.0%})"
                    f"  {junked:>3} of {ham:,} ({junked / ham:.2%})",
                    flush=True,
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder), SOURCE, _options().parse_args())
