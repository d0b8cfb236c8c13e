"""Time whole processes."""

import os
import subprocess
import time
from pathlib import Path

from tests.support.mail import as_mbox, read_set

LABELLED_SETS = ("spamassassin", "enron1", "enron2", "enron3")


def seconds(*command, stdin=os.devnull, stdout=os.devnull):
    with open(stdin, "rb") as source, open(stdout, "wb") as output:
        began = time.perf_counter()
        done = subprocess.run(list(map(str, command)), stdin=source, stdout=output, check=False)
        elapsed = time.perf_counter() - began
    # bogofilter puts its last verdict in the exit code.
    assert done.returncode in ((0, 1, 2) if "bogofilter" in str(command[0]) else (0,)), command
    return elapsed


def write_labelled(scratch: Path, corpora: Path, sets) -> tuple[Path, Path]:
    """Write the sets' ham to one mbox and their spam to another."""
    mail = [pair for name in sets for pair in read_set(corpora / name)]
    ham, spam = (scratch / f"{'+'.join(sets)}.{label}" for label in ("ham", "spam"))
    for path in (ham, spam):
        path.write_bytes(as_mbox(raw for label, raw in mail if path.suffix == f".{label}"))
    return ham, spam
