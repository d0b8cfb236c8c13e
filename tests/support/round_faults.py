"""Kills and a full disk during `run`, `undo` and an upgrade. Each trial asserts its outcome."""

import itertools
import os
import resource
import shutil
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing, suppress

from spamfilter import SpamFilter
from spamfilter.config import Config
from spamfilter.errors import ConfigError
from spamfilter.mailboxes import read_mail
from spamfilter.message.identity import identity
from tests.accounts.rounds.formats.write_1 import ARCHIVE, PLACE
from tests.support.faults import DISK_CALLS, crashes
from tests.support.folders import command
from tests.support.mail import make_many
from tests.support.programs import SPAMFILTER
from tests.support.sorted_mail import SortedMail, history, local_folders

# `crashes` counts calls into `os`, so a harmless one stands for each SQL statement.
_STEPS = (*DISK_CALLS, "getppid")


class Trial:
    """A command whose work, however it is cut short, must end as if it had not been.

    `folder` holds the home and the mailboxes, and is put back before each try.
    """

    def __init__(self, folder, mailboxes, *arguments):
        self._folder, self._saved = folder, folder.with_suffix(".saved")
        self._home, self._mailboxes = folder / "home", mailboxes
        self._command = [*map(str, arguments), "--home", str(self._home)]
        shutil.copytree(folder, self._saved)
        before = self._outcome()
        self._expected = self._finish()
        assert self._expected != before

    def kill(self, stride=1):
        """Die at each `stride`th disk call or new SQL statement. Return the number of deaths."""
        step = stride // 2
        self._rewind()
        while crashes(step, self._work_with_sql_as_steps, calls=_STEPS):
            assert self._finish() == self._expected, step
            self._rewind()
            step += stride
        return step // stride

    def fill_disk(self, room):
        """Work with no file allowed past that many bytes. Return the exit code and the errors."""
        self._rewind()
        done = subprocess.run(
            [SPAMFILTER, *self._command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )
        assert "Traceback" not in done.stderr and (done.stderr or not done.returncode), done.stderr
        assert self._finish() == self._expected, room
        return done.returncode, done.stderr.strip()

    def _work_with_sql_as_steps(self):
        connect, last = sqlite3.connect, [""]

        def trace(statement):
            if statement[:30] != last[0]:
                last[0] = statement[:30]
                os.getppid()

        def traced(*given, **named):
            database = connect(*given, **named)
            database.set_trace_callback(trace)
            return database

        sqlite3.connect = traced
        command(*self._command)

    def _rewind(self):
        shutil.rmtree(self._folder)
        shutil.copytree(self._saved, self._folder)

    def _finish(self):
        with suppress(ConfigError):  # An undo that had got to its end.
            command(*self._command)
        command("run", "--home", self._home)
        return self._outcome()

    def _outcome(self):
        """Return what each mailbox holds, and the label of each message."""
        contents = [
            Counter(
                identity(mail.raw) for mail in read_mail([str(path)], str(self._home), Config())
            )
            for path in self._mailboxes
        ]
        names = sorted(set().union(*contents))
        with SpamFilter(self._home) as spam_filter:
            labels = [each and each[:2] for each in spam_filter.learned(names)]
        return contents, labels


def run_trial(folder, kind, size):
    """A round that has spam to move, and a rescue and a junking to learn."""
    mail = _busy_account(folder, kind, size)
    return Trial(folder, [mail.inbox, mail.junk], "run")


def undo_trial(folder, kind, size):
    mail = _busy_account(folder, kind, size)
    mail.sort()
    (last,) = history("--limit", 1, "--home", mail.home)
    return Trial(folder, [mail.inbox, mail.junk], "undo", last["act"])


def upgrade_trial(folder):
    inbox = unpack_format_1(folder)
    return Trial(folder, [inbox, inbox / ".Junk"], "run")


def unpack_format_1(folder):
    """Unpack what 0.1.1 stored, change nothing but the place of the mail, and return the inbox."""
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-xf", ARCHIVE, "-C", folder], check=True)
    with closing(sqlite3.connect(folder / "home/sync.db")) as database, database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        database.create_function(
            "here", 1, lambda old: old and old.replace(*map(os.fsencode, (PLACE, folder)))
        )
        for table, column in [
            ("folders", "name"),
            ("messages", "origin"),
            ("judged", "mailbox"),
            ("filtered", "mailbox"),
        ]:
            database.execute(f"UPDATE {table} SET {column} = here({column})")
    return folder / "Maildir"


def _busy_account(folder, kind, size):
    mail = SortedMail(folder / "home", *local_folders(folder, kind))
    (rescued, *spam), (junked, *ham) = (make_many(label, size, 500) for label in ("spam", "ham"))
    mail.deliver(rescued, junked)
    mail.sort()
    mail.drag(rescued, mail.junk, mail.inbox)
    mail.drag(junked, mail.inbox, mail.junk)
    mail.deliver(*itertools.chain(*zip(spam, ham, strict=True)))
    return mail
