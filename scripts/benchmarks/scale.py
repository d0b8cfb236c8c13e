"""Large models and large mailboxes: time, peak memory and size on disk."""

import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from scripts.benchmarks.timing import LABELLED_SETS, seconds
from tests.support.mail import as_mbox, read_set
from tests.support.programs import SPAMFILTER

# A fresh, small parent, because a child's peak starts at its parent's size.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def variations(messages):
    """Yield the messages without end. Each pass swaps other letters, so new words keep coming."""
    for turn in range(1000):
        first, second = b"bcdfgkmpvwyz"[turn % 12], b"zyxwvqjhbgkp"[turn // 12 % 12]
        swap = bytes.maketrans(bytes([first, second]), bytes([second, first]))
        for raw in messages:
            head, blank, body = raw.partition(b"\n\n")
            yield b"%s%s%s\nPass %d\n" % (head, blank, body.translate(swap), turn)


def write_mbox(path, messages, count):
    with path.open("wb") as file:
        file.writelines(as_mbox([raw]) for raw in islice(messages, count))
    return path


def measure(*arguments):
    """Return a command's seconds, and the peak megabytes of its largest process."""
    began = time.perf_counter()
    command = [sys.executable, "-c", _PEAK, SPAMFILTER, *arguments]
    kilobytes = int(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return time.perf_counter() - began, kilobytes / 1000


def run(scratch: Path, corpora: Path) -> None:
    mail = [pair for name in LABELLED_SETS for pair in read_set(corpora / name)]
    by_label = {name: [raw for label, raw in mail if label == name] for name in ("ham", "spam")}
    trained = {}
    for count in (20_000, 100_000, 200_000):
        options = []
        for (label, messages), share in zip(by_label.items(), (0.7, 0.3), strict=True):
            path = write_mbox(scratch / label, variations(messages), round(count * share))
            options += [f"--{label}", path]
        home = scratch / f"home{count}"
        trained[count], peak = measure("--home", home, "train", *options)
        size = os.path.getsize(home / "model.sqlite") / count / 1000
        print(f"train {count:,}: {trained[count]:.1f} s, {peak:.0f} MB, {size:.1f} kB a message")
    print(f"Ten times the training takes {trained[200_000] / trained[20_000]:.1f} times as long")

    ours = (SPAMFILTER, "--home", scratch / "home100000")
    singles = sorted((corpora / "spamassassin/data").iterdir())[3000:3011]
    for job, command in (("learn", ["train", "--spam"]), ("forget", ["forget"])):
        taken = median(seconds(*ours, *command, path) for path in singles)
        print(f"{job} one message in a model of 100,000: {taken:.3f} s")
    for command in ("--help", "status"):
        print(f"{command}: {median(seconds(*ours, command) for _ in range(11)):.3f} s")

    old = [raw for _, raw in read_set(corpora / "spamassassin")]
    count = round(2e9 / (sum(map(len, old)) / len(old)))
    classified = {}
    for home, share in (("home20000", 10), ("home20000", 1), ("home200000", 1)):
        mbox = write_mbox(scratch / "large", cycle(old), count // share)
        classified[home, share], peak = measure(
            "--home", scratch / home, "classify", "--json", mbox
        )
        print(
            f"classify {mbox.stat().st_size / 1e9:.1f} GB with a model of {int(home[4:]):,}: "
            f"{classified[home, share]:.1f} s, {peak:.0f} MB"
        )
    ratio = classified["home20000", 1] / classified["home20000", 10]
    print(f"Ten times the mailbox takes {ratio:.1f} times as long")
