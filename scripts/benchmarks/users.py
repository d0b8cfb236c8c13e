"""The daemon's memory and rate with 1,000 users, each with a model of real mail over the site's."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from spamfilter import SpamFilter
from tests.support.daemon import Daemon
from tests.support.mail import read_set

USERS = 1000
LEARNED_PER_LABEL = 100
CLIENTS = 8


def run(scratch: Path, corpora: Path) -> None:
    home, chance = scratch / "users", random.Random(0)
    mail = read_set(corpora / "spamassassin")
    folders = {name: [raw for label, raw in mail if label == name] for name in ("ham", "spam")}
    probe, expected = folders["spam"].pop(), {}
    with SpamFilter(home) as site:
        site.learn(**{name: folder[::2] for name, folder in folders.items()})
    for user in (f"user{number}@example.org" for number in range(USERS)):
        lessons = {
            name: chance.sample(folder, LEARNED_PER_LABEL) for name, folder in folders.items()
        }
        with SpamFilter(home, user=user) as spam_filter:
            spam_filter.learn(**lessons)
            expected[user] = spam_filter.classify(probe).score

    with Daemon(home, "--per-user") as daemon, ThreadPoolExecutor(CLIENTS) as clients:
        own = sum(
            abs(daemon.score(probe, f"User: {user}") - score) < 0.001
            for user, score in expected.items()
        )
        print(f"{own:,} of {USERS:,} users got their own model's score")
        for active in (100, USERS):
            headers = [f"User: {user}" for user in chance.choices(list(expected)[:active], k=5000)]
            began = time.perf_counter()
            scores = list(clients.map(daemon.score, (raw for _, raw in mail), headers))
            rate = len(scores) / (time.perf_counter() - began)
            print(f"{active:,} users at random: {rate:,.0f} messages/s")
        print(f"daemon's peak memory: {daemon.memory_mb('VmHWM'):.0f} MB (target: under 500)")
        print(f"and its readers: {daemon.readers_mb():.0f} MB")
