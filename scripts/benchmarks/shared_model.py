"""What a site's users do to their own verdicts, and to each other's."""

import random
import re
import shutil
from collections import Counter
from pathlib import Path

from scripts.benchmarks.timing import LABELLED_SETS
from spamfilter import SpamFilter
from spamfilter.results import Lesson
from tests.support.mail import read_set
from tests.support.wrong_labels import OTHER, clean, outcome

SIZES = (0, 5, 25, 50, 100, 300, 1000)
USERS = 20
LESSONS = 600


def run(scratch: Path, corpora: Path) -> None:
    sets = {name: read_set(corpora / name) for name in LABELLED_SETS}
    for name, mail in sets.items():
        with SpamFilter(scratch / name) as site:
            clean(site, mail[: len(mail) // 2])
    _own_training(scratch, sets)
    _own_taste(scratch / "spamassassin", sets["spamassassin"])
    _unreliable_user(scratch, sets)


def _own_training(scratch, sets):
    print("A user learns the mail after the site's half. On the rest: spam caught; ham lost.\n")
    print(f"| Set | {' | '.join(map(str, SIZES))} |\n|---{'|--:' * len(SIZES)}|")
    for name, mail in sets.items():
        later = mail[len(mail) // 2 :]
        # Shuffled, since some sets have long runs of one class.
        later = random.Random(0).sample(later, len(later))
        cells = []
        for size in SIZES:
            with SpamFilter(scratch / name, user=f"with {size}") as user:
                clean(user, later[:size])
                caught, lost, _ = outcome(user, later[max(SIZES) :])
            cells.append(f"{caught:.1%}; {lost}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _own_taste(home, mail):
    print("\nA user calls a mailing list spam. The share of its next 50 messages called spam,")
    print("after each correction, and then how much of the other ham is.\n")
    print(f"| List | 0 | 1 | 2 | 3 | 4 | 5 | Other ham |\n|---{'|--:' * 7}|")
    ham = [raw for label, raw in mail[len(mail) // 2 :] if label == "ham"]
    lists = [found[1] if (found := re.search(rb"\nList-Id:.*<(.*)>", raw)) else None for raw in ham]
    for name, _ in Counter(filter(None, lists)).most_common(4):
        theirs = [raw for raw, each in zip(ham, lists, strict=True) if each == name]
        others = [raw for raw, each in zip(ham, lists, strict=True) if each != name]
        with SpamFilter(home, user=name.decode()) as user:
            shares = [_called_spam(user, theirs[-50:])]
            wrong = (raw for raw in theirs[:-50] if user.classify(raw).verdict != "spam")
            for _ in range(5):
                user.learn(spam=next(wrong, ()))
                shares.append(_called_spam(user, theirs[-50:]))
            shares.append(_called_spam(user, others))
        print(f"| {name.decode()} | {' | '.join(f'{each:.0%}' for each in shares)} |", flush=True)


def _called_spam(spam_filter, messages):
    results = spam_filter.classify_many(messages)
    return sum(result.verdict == "spam" for result in results) / len(messages)


def _unreliable_user(scratch, sets):
    print(f"\n{USERS} users teach the site {LESSONS} messages, and one of them is unreliable.")
    print("On the rest: spam caught; ham called ham.\n")
    ways = {
        "Honest": lambda label, chance: label,
        "At random": lambda label, chance: chance.choice(list(OTHER)),
        "Backwards": lambda label, chance: OTHER[label],
    }
    print(f"| Set | {' | '.join(ways)} |\n|---{'|--:' * len(ways)}|")
    for name, mail in sets.items():
        later = mail[len(mail) // 2 :]
        later = random.Random(0).sample(later, len(later))
        cells = []
        for way, says in ways.items():
            chance = random.Random(1)
            with SpamFilter(shutil.copytree(scratch / name, scratch / f"{name} {way}")) as site:
                for turn, start in enumerate(range(0, LESSONS, 5)):
                    user = turn % USERS
                    lessons = [
                        Lesson(raw, label if user else says(label, chance))
                        for label, raw in later[start : start + 5]
                    ]
                    site.teach(lessons, teacher=f"user{user}")
                caught, _, kept = outcome(site, later[LESSONS:])
            cells.append(f"{caught:.1%}; {kept:.1%}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
