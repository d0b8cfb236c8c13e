"""Spam caught on the second half of each set, when some labels in the first half are wrong."""

import random
import tempfile
from pathlib import Path

from scripts.benchmarks.timing import LABELLED_SETS
from spamfilter import SpamFilter
from tests.support.mail import read_set
from tests.support.wrong_labels import TRAININGS, outcome


def run(scratch: Path, corpora: Path) -> None:
    sets = {name: read_set(corpora / name) for name in LABELLED_SETS}
    chance = random.Random(0)
    sets["enron2, an eighth of its ham"] = [
        pair for pair in sets["enron2"] if pair[0] == "spam" or chance.random() < 1 / 8
    ]
    print("Spam caught; ham called spam.\n")
    print(f"| Training | {' | '.join(sets)} |\n|---{'|--:' * len(sets)}|")
    for title, train in TRAININGS.items():
        cells = []
        for mail in sets.values():
            with tempfile.TemporaryDirectory(dir=scratch) as home, SpamFilter(home) as spam_filter:
                train(spam_filter, mail[: len(mail) // 2])
                caught, lost, _ = outcome(spam_filter, mail[len(mail) // 2 :])
            cells.append(f"{caught:.1%}; {lost}")
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
