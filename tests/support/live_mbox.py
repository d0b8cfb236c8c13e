"""Filter an mbox in place, and kill the filter, while procmail delivers to it."""

import mailbox
import os
import random
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import NamedTuple

from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.programs import SPAMFILTER, require, spamfilter


class Outcome(NamedTuple):
    lost: int
    damaged: int
    doubled: int
    misfiled: int
    kills_under_lock: int
    kills_in_mid_change: int


def stored(path):
    """Read an mbox with Python's own reader, which shares no code with ours."""
    with closing(mailbox.mbox(path, create=False)) as box:
        return [box.get_bytes(key) for key in box.iterkeys()]


def deliver_and_kill(scratch, deliveries, kills):
    home, inbox, junk = scratch / "home", scratch / "inbox", scratch / "junk"
    for label in ("ham", "spam"):
        mbox = as_mbox(make_many(label, 200))
        spamfilter("train", "--home", home, f"--{label}", "-", stdin=mbox)
    inbox.touch()
    chance = random.Random(0)
    labels = chance.choices(["ham", "spam"], k=deliveries)
    mails = {make_mail(label, 1000 + number): label for number, label in enumerate(labels)}
    arguments = ["filter", inbox, "--move-spam-to", junk, "--home", home]

    started = time.monotonic()
    spamfilter(*arguments)
    run_seconds = time.monotonic() - started
    killed = under_lock = in_mid_change = 0
    with ThreadPoolExecutor(8) as postmen:
        waiting, sent = list(mails), []
        while killed < kills:
            # Deliveries are spread over the kills, and over each run.
            due = deliveries * (killed + 1) // kills - len(sent)
            for raw in (waiting.pop() for _ in range(due)):
                delay = chance.uniform(0, run_seconds / 2)
                sent.append(postmen.submit(_deliver, raw, inbox, len(sent) % 2, delay))
            if _run_and_kill(arguments, scratch, chance, run_seconds):
                killed += 1
                under_lock += any(scratch.glob(".*.spamfilter.lock"))
                in_mid_change += any(home.glob("*.journal"))
        while not all(delivery.done() for delivery in sent):
            spamfilter(*arguments)
        for delivery in sent:
            delivery.result()
    spamfilter(*arguments)

    found = {"ham": stored(inbox), "spam": stored(junk)}
    counts = Counter(found["ham"] + found["spam"])
    return Outcome(
        lost=len(mails.keys() - counts.keys()),
        damaged=len(counts.keys() - mails.keys()),
        doubled=counts.total() - len(counts),
        misfiled=sum(mails.get(raw) != label for label in found for raw in found[label]),
        kills_under_lock=under_lock,
        kills_in_mid_change=in_mid_change,
    )


def _deliver(raw, inbox, with_dotlock, delay):
    """Without a dotlock, as in a spool, mail arrives between a crash and its recovery too."""
    time.sleep(delay)
    recipe = inbox.with_name(f"recipe-{hash(raw)}")
    recipe.write_text(f"LOCKSLEEP=1\nDEFAULT=/dev/null\n:0{':' * with_dotlock}\n{inbox}\n")
    subprocess.run([require("procmail"), "-m", recipe], input=as_mbox([raw]), check=True)
    recipe.unlink()


def _run_and_kill(arguments, scratch, chance, run_seconds):
    """Tell whether the filter was killed before it ended."""
    process = subprocess.Popen(
        [SPAMFILTER, *arguments], stdout=subprocess.DEVNULL, start_new_session=True
    )
    if chance.random() < 0.25:
        time.sleep(chance.uniform(0, run_seconds))
    else:
        # Most of a run is start-up. Aim at the milliseconds in which mail is being moved.
        pattern = chance.choice(["*.moving", "*.journal", "*.journal"])
        before = _stamps(scratch / "home", pattern)
        while process.poll() is None and _stamps(scratch / "home", pattern) <= before:
            time.sleep(0.0001)
        time.sleep(chance.choice([0, chance.uniform(0, 0.01)]))
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    assert process.wait() in (0, -signal.SIGKILL)
    return process.returncode != 0


def _stamps(folder, pattern):
    stamps = set()
    for path in folder.glob(pattern):
        with suppress(FileNotFoundError):
            stamps.add(path.stat().st_mtime_ns)
    return stamps
