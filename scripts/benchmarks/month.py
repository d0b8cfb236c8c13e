"""A month in a person's inbox, for each habit and set: the spam caught, and the good mail junked.

`init` learns the start of a set, and the rest arrives over 30 days. Then the month is lived again
with ten answers a week in `review`. For more choices, such as another checkout to compare with,
run: python -m scripts.benchmarks.month --help
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from tests.support.corpora import SOURCE
from tests.support.mail import read_set
from tests.support.month import HABITS, REVIEWS, Outcome, live_month


class Month(NamedTuple):
    habit: str
    review: str | None = None
    seed: int = 0
    checkout: str | None = None


def _options() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    sets = ["spamassassin", "enron1", "enron2", "enron3"]
    parser.add_argument("--sets", nargs="+", default=sets)
    parser.add_argument("--habits", nargs="+", default=list(HABITS), choices=HABITS)
    parser.add_argument("--reviews", nargs="*", default=REVIEWS, choices=REVIEWS)
    reviewers = ["opens and deletes", "keeps everything"]
    parser.add_argument("--reviewers", nargs="*", default=reviewers, choices=HABITS)
    parser.add_argument(
        "--draws", type=int, default=1, help="Months to average a random review over."
    )
    parser.add_argument("--past", type=float, default=0.5, help="The share that `init` learns.")
    parser.add_argument("--every", type=int, default=1, help="Take only every Nth message.")
    parser.add_argument("--rounds", type=int, default=1, help="Rounds a day.")
    parser.add_argument("--jobs", type=int, default=2, help="Months to live at once.")
    parser.add_argument("--baseline", help="Another checkout, to run with the dragging habit.")
    return parser


def _live(scratch: Path, folder: Path, month: Month, options: argparse.Namespace) -> Outcome:
    if month.checkout:
        sys.path.insert(0, month.checkout)
    mails = read_set(folder)[:: options.every]
    cut = int(len(mails) * options.past)
    person = HABITS[month.habit], options.rounds, month.review, month.seed
    with tempfile.TemporaryDirectory(dir=scratch) as own:
        return live_month(Path(own), mails[:cut], mails[cut:], *person)


def _rows(options: argparse.Namespace) -> dict[str, list[Month]]:
    rows = {habit: [Month(habit)] for habit in options.habits}
    if options.baseline:
        rows["drags (baseline)"] = [Month("drags", checkout=options.baseline)]
    for habit, review in product(options.reviewers, options.reviews):
        seeds = range(1 if review == REVIEWS[0] else options.draws)
        rows[f"{habit}, {review}"] = [Month(habit, review, n) for n in seeds]
    return rows


def run(scratch: Path, corpora: Path, options: argparse.Namespace | None = None) -> None:
    options = options or _options().parse_args([])
    print("Spam caught (and as a share of the first row's catch), and ham junked")
    # Each month gets a new process, so that it imports its own checkout.
    with ProcessPoolExecutor(options.jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
        tables = {
            name: {
                title: [pool.submit(_live, scratch, corpora / name, each, options) for each in row]
                for title, row in _rows(options).items()
            }
            for name in options.sets
            if (corpora / name).is_dir()
        }
        for name, table in tables.items():
            print(f"\n{name}")
            first = None
            for title, futures in table.items():
                outcomes = [future.result() for future in futures]
                spam, caught, ham, junked = map(mean, zip(*outcomes, strict=True))
                first = first or caught / spam
                print(
                    f"  {title:<36} {caught / spam:6.1%} of {spam:,} ({caught / spam / first:4.0%})"
                    f"  {junked:4.3g} of {ham:,} ({junked / ham:.2%})",
                    flush=True,
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder), SOURCE, _options().parse_args())
