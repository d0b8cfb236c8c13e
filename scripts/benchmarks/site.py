"""The daemon on Redis beside SQLite, and what a site needs to know of a shared model."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.support.daemon import Daemon, wait_for
from tests.support.mail import read_set
from tests.support.models import learn
from tests.support.redis import Redis

CLIENTS = 4
ROUNDS = 9
ROUND_MESSAGES = 1000
CORRECTIONS = 20


def run(scratch: Path, corpora: Path) -> None:
    mail = read_set(corpora / "spamassassin")
    learned, unseen = mail[: len(mail) // 2], [raw for _, raw in mail[len(mail) // 2 :]]
    folders = {name: [raw for label, raw in learned if label == name] for name in ("ham", "spam")}
    with Redis(scratch / "site-redis") as server:
        homes = [scratch / "site", *(server.make_home(scratch / f"site-{host}") for host in "ab")]
        empty = server.client.info()["used_memory"]
        for home in homes[:2]:
            learn(home, **folders)
        used = server.client.info()["used_memory"] - empty
        print(f"Redis memory: {used / len(learned) / 1000:.1f} kB a learned message")
        with Daemon(homes[0]) as embedded, Daemon(homes[1]) as first, Daemon(homes[2]) as second:
            # Short turns, side by side, so that both meet the same noise.
            turn = unseen[:ROUND_MESSAGES]
            pairs = [(_rate(embedded, turn), _rate(first, turn)) for _ in range(ROUNDS)]
            sqlite, redis = map(statistics.median, zip(*pairs, strict=True))
            ratio = statistics.median(shared / alone for alone, shared in pairs)
            print(f"SQLite {sqlite:,.0f} messages/s, Redis {redis:,.0f} messages/s")
            print(f"Redis over SQLite, median of turns: {ratio:.2f} (target: 0.90 or more)")
            timings = [_correct(first, second, raw) for raw in unseen[:CORRECTIONS]]
            tells, lags = zip(*timings, strict=True)
            print(f"A correction takes {1000 * statistics.median(tells):.0f} ms")
            print(f"The other daemon shows it within {max(lags):.2f} s (target: 1)")
            with server.frozen():
                print(f"With Redis frozen, time-out included: {_rate(first, unseen):,.0f}/s")


def _rate(daemon: Daemon, messages: list[bytes]) -> float:
    began = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        replies = list(clients.map(partial(daemon.ask, "STAMP"), messages))
    seconds = time.perf_counter() - began
    assert all(b"probability=" in reply for reply in replies)
    return len(messages) / seconds


def _correct(first: Daemon, second: Daemon, raw: bytes) -> tuple[float, float]:
    """Return the seconds to overturn a verdict in one daemon, and then to see it in the other."""
    before = second.score(raw)
    began = time.perf_counter()
    first.ask("TELL", raw, f"Message-class: {'ham' if before > 0 else 'spam'}", "Set: local")
    told = time.perf_counter()
    wait_for(lambda: second.score(raw) != before)
    return told - began, time.perf_counter() - told
