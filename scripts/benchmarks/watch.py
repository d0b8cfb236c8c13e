"""`run --watch` against Dovecot: how soon spam is moved, what idling costs, and a rough ride."""

import os
import random
import re
import signal
import statistics
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from spamfilter import SpamFilter
from spamfilter.accounts.watching.follower import ROUND_SECONDS
from spamfilter.message.identity import identity
from spamfilter.results import LABELS
from tests.support.dovecot import Dovecot
from tests.support.folders import make_maildir
from tests.support.imap_proxy import ImapProxy
from tests.support.mail import make_mail, make_many
from tests.support.programs import spamfilter
from tests.support.recipes import stored
from tests.support.watcher import LEARNED_EACH, ImapUser, Watcher, use_password_file, wait_until

INBOX_SIZES = 5000, 50_000
TIMED_ARRIVALS = 15
ARRIVALS, CUTS, KILLS = 2000, 50, 20
# Generated mail is told apart by its number.
FIRST_NEW = 10**5


def run(scratch: Path, corpora: Path) -> None:
    with Dovecot() as dovecot:
        for size in INBOX_SIZES:
            time_arrivals(scratch / str(size), dovecot, size, TIMED_ARRIVALS)
        idle(scratch, dovecot, INBOX_SIZES[0], ROUND_SECONDS + 10)
        rough_ride(scratch, dovecot, ARRIVALS, CUTS, KILLS)


def time_arrivals(scratch: Path, dovecot: Dovecot, size: int, count: int) -> None:
    print(f"From arrival to Junk, with {size:,} in the inbox; {count} arrivals (target: 1 s)")
    user = _user_with(dovecot, size)
    local = make_maildir(scratch / "Maildir", make_many("ham", size))
    make_maildir(local / ".Junk", make_many("spam", size // 10))

    def deliver_locally(raw):
        (draft := local / "tmp" / f"{time.time():.6f}.test").write_bytes(raw)
        draft.rename(local / "new" / draft.name)

    with user.client() as client:
        for kind, place, maildir, deliver in [
            ("IMAP", user.url, user.maildir, lambda raw: client.append("INBOX", raw)),
            ("Maildir", local, local, deliver_locally),
        ]:
            with Watcher(_init(scratch / f"timed-{kind}", place)) as watcher:
                watcher.wait_for("Watching")
                spam = make_many("spam", count, FIRST_NEW)
                times = [_time_to_junk(deliver, raw, maildir / ".Junk") for raw in spam]
            print(f"  {kind:8} median {statistics.median(times):.2f} s, worst {max(times):.2f} s")


def _time_to_junk(deliver, raw: bytes, junk: Path) -> float:
    def size():
        return len(os.listdir(junk / "new")) + len(os.listdir(junk / "cur"))

    time.sleep(2)
    before, start = size(), time.perf_counter()
    deliver(raw)
    wait_until(lambda: size() > before, pause=0.01)
    return time.perf_counter() - start


def idle(scratch: Path, dovecot: Dovecot, size: int, seconds: float) -> None:
    with ImapProxy(dovecot) as proxy:
        users = [_user_with(dovecot, size, proxy) for _ in range(3)]
        with Watcher(_init(scratch / "idle", *(user.url for user in users))) as watcher:
            # Scoring once first, so that all that it needs is in memory.
            for user in users:
                user.receive(make_mail("spam", FIRST_NEW))
            watcher.wait_for("moved 1 spam", len(users))
            time.sleep(3)
            used, received = _cpu_seconds(watcher), proxy.received
            time.sleep(seconds)
            share = (_cpu_seconds(watcher) - used) / seconds
            print(f"Three accounts, idle for {seconds:.0f} s (target: 1% of a core and 150 MB)")
            print(f"  {share:.2%} of a core, {_memory_mb(watcher):.0f} MB, ", end="")
            print(f"{proxy.received - received:,} bytes downloaded")


def rough_ride(scratch: Path, dovecot: Dovecot, arrivals: int, cuts: int, kills: int) -> None:
    """The kills come in the first half, so that one process's memory can be followed after it."""
    chance = random.Random(1)
    mail = [make_mail(chance.choice(LABELS), FIRST_NEW + number) for number in range(arrivals)]
    cut_at = chance.sample(range(arrivals), cuts)
    kill_at = chance.sample(range(arrivals // 2), kills)
    memory = []
    with ImapProxy(dovecot) as proxy:
        user = ImapUser(dovecot, proxy)
        home = _init(scratch / "rough", user.url)
        with SpamFilter(home) as spam_filter:
            learned = spam_filter.status()[:2]
            verdicts = [result.verdict for result in spam_filter.classify_many(mail)]
        with Watcher(home) as watcher, user.client() as client:
            for number, raw in enumerate(mail):
                client.append("INBOX", raw)
                time.sleep(chance.uniform(0, 0.08))
                if number in cut_at:
                    proxy.cut()
                if number in kill_at:
                    _kill_in_a_round(watcher, proxy, chance)
                if number > arrivals // 2 and (number + 1) % (arrivals // 10) == 0:
                    memory.append(f"{_memory_mb(watcher):.0f}")
            with suppress(AssertionError):  # What is still unsorted is counted below.
                wait_until(lambda: user.junked() >= verdicts.count("spam"), 120, pause=0.5)
            watcher.stop()
    found = [(identity(raw), folder) for folder, raw in stored(user.maildir)]
    copies, places = Counter(each for each, _ in found), dict(found)
    wanted = {
        identity(raw): "Junk" if verdict == "spam" else "INBOX"
        for raw, verdict in zip(mail, verdicts, strict=True)
    }
    with SpamFilter(home) as spam_filter:
        mislearned = sum(spam_filter.status()[:2]) - sum(learned)
    print(f"{arrivals:,} arrivals ({verdicts.count('spam'):,} spam), {cuts} cuts and {kills} kills")
    print(f"  lost {sum(not copies[each] for each in wanted)}, ", end="")
    print(f"doubled {sum(copies[each] > 1 for each in wanted)}, ", end="")
    print(f"unsorted {sum(places.get(each) != place for each, place in wanted.items())}, ", end="")
    print(f"taken for a person's move {mislearned}")
    print(f"  MB after each tenth of the mail, in the second half: {' '.join(memory)}")


def _kill_in_a_round(watcher: Watcher, proxy: ImapProxy, chance: random.Random) -> None:
    proxy.commands.clear()
    with suppress(AssertionError):
        wait_until(lambda: any(b"BODY.PEEK" in line for line in proxy.commands), 5, pause=0.001)
    time.sleep(chance.uniform(0, 0.05))
    watcher.stop(signal.SIGKILL)
    watcher.start()


def _user_with(dovecot: Dovecot, size: int, proxy: ImapProxy | None = None) -> ImapUser:
    user = ImapUser(dovecot, proxy)
    make_maildir(user.maildir, make_many("ham", size - LEARNED_EACH, LEARNED_EACH))
    make_maildir(user.maildir / ".Junk", make_many("spam", size // 10, LEARNED_EACH))
    dovecot.hand_over()
    return user


def _init(home: Path, *places: object) -> Path:
    use_password_file(home)
    said = spamfilter("init", "--yes", "--home", home, *places).stdout
    while b"for later rounds" in said:
        said = spamfilter("sync", "--home", home).stdout
    return home


def _cpu_seconds(watcher: Watcher) -> float:
    figures = Path(f"/proc/{watcher.process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, figures[11:15])) / os.sysconf("SC_CLK_TCK")


def _memory_mb(watcher: Watcher) -> float:
    status = Path(f"/proc/{watcher.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024 / 10**6
