"""Faults during training, shared by the tests and the benchmark. Each trial asserts its outcome."""

import json
import os
import pwd
import random
import resource
import signal
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from spamfilter.engine.backup import export_model, import_model
from spamfilter.errors import StoreError
from tests.support.mail import as_mbox, make_many
from tests.support.models import (
    HAM,
    SPAM,
    UNSEEN,
    learn,
    scores,
    store_of,
    whole_model,
    with_rare_words,
)
from tests.support.programs import SPAMFILTER, spamfilter


class Trial:
    """A trained model, and a `train` that adds to it and relabels some of it.

    With `is_first` there is no model yet, and that `train` makes it.
    """

    def __init__(self, scratch, home, size, is_first=False):
        self.home, self._scratch = home, scratch
        self._backup = None if is_first else scratch / "before.jsonl"
        if self._backup:
            learn(home, HAM, SPAM)
            with store_of(home) as store:
                self._backup.write_bytes(b"".join(export_model(store)))
        self.train = ["train", "--home", home]
        for label, moved in (("ham", SPAM[:2]), ("spam", HAM[:2])):
            mail = [*map(with_rare_words, make_many(label, size, 100)), *moved]
            (scratch / label).write_bytes(as_mbox(mail))
            self.train += [f"--{label}", scratch / label]
        self.before = whole_model(home)
        began = time.monotonic()
        spamfilter(*self.train)
        self._seconds = time.monotonic() - began
        self.after = whole_model(home)
        self.rewind()

    def interrupt(self, how, times, seed=0):
        """Signal training at random moments. Count what each left, and finish the job once more."""
        chance, outcomes = random.Random(seed), Counter()
        for turn in range(times):
            command = [SPAMFILTER, *self.train]
            with subprocess.Popen(
                command,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
                # A shell's background job ignores Ctrl-C, and hands that down.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as process:
                # Until it reads mail, Python is only starting.
                self._wait_for_work(process)
                time.sleep(turn and chance.uniform(0, self._seconds))
                if process.poll() is None:
                    # A terminal signals the workers too; the kernel's killer picks one process.
                    (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
                # This ends only when every worker has gone.
                said = process.communicate(timeout=60)[1]
            assert b"Traceback" not in said, said.decode()
            found = whole_model(self.home)
            # Once its work is done, Python may die of the signal without a word.
            if how == signal.SIGINT and found == self.before:
                assert (process.returncode, b"Interrupted" in said) == (130, True), said
            assert found in (self.before, self.after)
            assert process.returncode != 0 or found == self.after
            outcomes["all learned" if found == self.after else "unchanged"] += 1
            if found == self.after:
                self.rewind()
        self.finish()
        return outcomes

    def fill_disk(self, room):
        """Train with no file allowed past that many bytes. Return the error, if there was one."""
        done = subprocess.run(
            [SPAMFILTER, *self.train],
            capture_output=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )
        if done.returncode == 0:
            assert whole_model(self.home) == self.after
            self.rewind()
            return None
        assert (done.returncode, done.stderr.count(b"\n")) == (1, 1), done.stderr
        assert b"unchanged" in done.stderr
        assert whole_model(self.home) == self.before
        return done.stderr.decode().strip()

    def close_output(self):
        """Train, classify and export into a pipe that nobody reads. Return what they say."""
        said = b""
        classify = ["classify", "--home", self.home, self._scratch / "ham"]
        for arguments in (self.train, classify, ["export", "--home", self.home, "-"]):
            reader, writer = os.pipe()
            os.close(reader)
            # Python's usual buffering delays the fault until the command exits.
            env = os.environ | {"PYTHONUNBUFFERED": ""}
            command = [SPAMFILTER, *arguments]
            done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=env)
            os.close(writer)
            assert done.returncode != 0
            said += done.stderr
        assert whole_model(self.home) == self.after
        self.rewind()
        return said.decode()

    def finish(self):
        spamfilter(*self.train)
        assert whole_model(self.home) == self.after
        self.rewind()

    def rewind(self):
        (self.home / "history.db").unlink(missing_ok=True)
        if not self._backup:
            (self.home / "model.sqlite").unlink()
            return
        with store_of(self.home) as store, open(self._backup, "rb") as source:
            import_model(store, source, "the backup", replace=True)

    def _wait_for_work(self, process):
        while process.poll() is None:
            with open(f"/proc/{process.pid}/maps") as maps:
                if "sqlite3" in (text := maps.read()) or "_ssl" in text:
                    return
            time.sleep(0.002)


def crowd(home, rounds, trainers=8):
    """Run trainers and as many readers at once. Every trainer also teaches one shared message."""
    learn(home, HAM, SPAM)

    def train(number):
        new = 0
        for turn in range(rounds):
            mail = make_many("spam", 3, 1000 + 3 * (number * rounds + turn))
            mail += make_many("spam", 1, 500 + turn)
            done = spamfilter("train", "--home", home, "--spam", "-", stdin=as_mbox(mail))
            new += int(done.stdout.split()[1])
        return new

    def read(number):
        for raw in make_many("ham", rounds, 5000 + number * rounds):
            done = spamfilter("classify", "--home", home, "--json", "-", stdin=raw)
            assert json.loads(done.stdout)["verdict"] == "ham"

    with ThreadPoolExecutor(2 * trainers) as pool:
        learning, reading = pool.map(train, range(trainers)), pool.map(read, range(trainers))
        new, _ = sum(learning), list(reading)
    assert new == rounds * (3 * trainers + 1)
    assert whole_model(home)[0].messages == [len(HAM), len(SPAM) + new]
    return new


def read_only():
    """Score and train in a home that the account cannot write. Return training's error."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        learn(home, HAM, SPAM)
        before, expected = whole_model(home), scores(home)
        (home / "model.sqlite").chmod(0o444)
        home.chmod(0o555)
        with ProcessPoolExecutor(1, get_context("fork"), _give_up_root) as account:
            assert account.submit(scores, home).result() == expected
            error = account.submit(learn, home, UNSEEN).exception()
        assert isinstance(error, StoreError), error
        assert whole_model(home) == before
    return str(error)


def _give_up_root():
    if os.geteuid() == 0:
        os.setuid(pwd.getpwnam("nobody").pw_uid)
