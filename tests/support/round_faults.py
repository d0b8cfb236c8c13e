"""Kills and a full disk in `run`, `undo`, `review` and an upgrade. Each trial asserts its end."""

import imaplib
import itertools
import os
import resource
import shutil
import socket
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from spamfilter import SpamFilter
from spamfilter.accounts.answers.pending import note_answer, pending_answers
from spamfilter.config import load_config
from spamfilter.errors import ConfigError, MailboxError
from spamfilter.mailboxes import read_mail
from spamfilter.message.identity import identity
from tests.accounts.rounds.formats.write_1 import ARCHIVE, PLACE
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.faults import DISK_CALLS, crashes
from tests.support.folders import command
from tests.support.imap_proxy import ImapProxy
from tests.support.mail import make_many
from tests.support.programs import SPAMFILTER
from tests.support.sorted_mail import SortedMail, history, local_folders
from tests.support.unsure import make_unsure

# What each kind of IMAP server lacks.
SERVERS = {"imap": (), "imap without MOVE": ("MOVE",), "old imap": ("MOVE", "UIDPLUS")}


class Server(NamedTuple):
    """An IMAP account, and the folder in which its server keeps it."""

    inbox: str
    junk: str
    maildir: Path


@contextmanager
def open_server(name):
    """Give an empty account on one of the SERVERS."""
    with Dovecot() as dovecot, ImapProxy(dovecot) as proxy:
        if SERVERS[name]:
            proxy.hide(*SERVERS[name])
        if "UIDPLUS" in SERVERS[name]:
            proxy.rewrite(rb"\[COPYUID .*?\] ", b"")
        yield Server(proxy.url("me"), proxy.url("me", "Junk"), dovecot.maildir("me"))


class Trial:
    """A command whose work, however it is cut short, must end as if it had not been.

    `folder` holds the home and any local mail. It and any server are put back before each try.
    The `kind` of the mailboxes is "maildir", "mbox" or a `Server`.
    """

    def __init__(self, folder, mailboxes, *arguments, kind="maildir"):
        self._home, self._mailboxes = folder / "home", mailboxes
        self._command = [*map(str, arguments), "--home", str(self._home)]
        self._saved = {folder: folder.with_suffix(".saved")}
        if isinstance(kind, Server):
            self._saved[kind.maildir] = folder.with_suffix(".server")
        for original, saved in self._saved.items():
            _copy(original, saved)
        before = self._outcome()
        self._expected = self._finish()
        assert self._expected != before

    def kill(self, stride=1):
        """Die at each `stride`th disk call, new SQL statement or IMAP command. Count the deaths."""
        return self._kill(stride, DISK_CALLS, _step_at_sql, _step_at_imap_commands)

    def kill_in_moves(self):
        """Die as soon as a server has answered each command that changes mail. Count the deaths."""
        return self._kill(1, (), _step_after_imap_changes)

    def cut_after_copy(self):
        """Have the connection drop as soon as a server has copied mail."""
        self._rewind()
        run, cuts = imaplib.IMAP4._simple_command, itertools.count()

        def cutting(client, *words):
            answer = run(client, *words)
            if words[:2] == ("UID", "COPY") and not next(cuts):
                client.sock.shutdown(socket.SHUT_RDWR)
            return answer

        with mock.patch.object(imaplib.IMAP4, "_simple_command", cutting), suppress(MailboxError):
            command(*self._command, status=1)
        assert self._finish() == self._expected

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

    def _kill(self, stride, disk_calls, *add_steps):
        def work():
            for add in add_steps:
                add()
            command(*self._command)

        step = stride // 2
        self._rewind()
        while crashes(step, work, calls=(*disk_calls, "getppid")):
            assert self._finish() == self._expected, step
            self._rewind()
            step += stride
        return step // stride

    def _rewind(self):
        for original, saved in self._saved.items():
            shutil.rmtree(original)
            _copy(saved, original)

    def _finish(self):
        with suppress(ConfigError):  # An undo that had got to its end.
            command(*self._command)
        command("run", "--home", self._home)
        assert not pending_answers(str(self._home))
        return self._outcome()

    def _outcome(self):
        """Return what each mailbox holds, and the label of each message."""
        home = str(self._home)
        contents = [
            Counter(identity(mail.raw) for mail in read_mail([str(path)], home, load_config(home)))
            for path in self._mailboxes
        ]
        names = sorted(set().union(*contents))
        with SpamFilter(self._home) as spam_filter:
            labels = [each and each[:2] for each in spam_filter.learned(names)]
        return contents, labels


def _copy(original, copy):
    """Unlike `copytree`, this keeps the owner, which Dovecot needs."""
    subprocess.run(["cp", "-a", original, copy], check=True)


def _step():
    """`crashes` counts calls into `os`, so a harmless one stands for any other kind of step."""
    os.getppid()


def _step_at_sql():
    connect, last = sqlite3.connect, [""]

    def trace(statement):
        if statement[:30] != last[0]:
            last[0] = statement[:30]
            _step()

    def traced(*given, **named):
        database = connect(*given, **named)
        database.set_trace_callback(trace)
        return database

    sqlite3.connect = traced


def _step_at_imap_commands():
    send = imaplib.IMAP4.send

    def counted(client, line):
        _step()
        send(client, line)

    imaplib.IMAP4.send = counted


def _step_after_imap_changes():
    run = imaplib.IMAP4._simple_command

    def counted(client, *words):
        answer = run(client, *words)
        if words[0] == "UID" and words[1].upper() in ("MOVE", "COPY", "STORE", "EXPUNGE"):
            _step()
        return answer

    imaplib.IMAP4._simple_command = counted


def run_trial(folder, kind, size):
    """A round that has spam to move, and a rescue and a junking to learn."""
    mail = _busy_account(folder, kind, size)
    return Trial(folder, [mail.inbox, mail.junk], "run", kind=kind)


def undo_trial(folder, kind, size):
    mail = _busy_account(folder, kind, size)
    mail.sort()
    (last,) = history("--limit", 1, "--home", mail.home)
    return Trial(folder, [mail.inbox, mail.junk], "undo", last["act"], kind=kind)


def review_trial(folder, kind, size):
    """Two answers that are noted, and move mail in opposite ways."""
    mail = _busy_account(folder, kind, size)
    offer, letter = make_unsure("Cruise"), make_unsure("Postcard")
    mail.deliver(offer)
    mail.deliver(letter, to=mail.junk)
    mail.sort()
    for raw, label in ((offer, "spam"), (letter, "ham")):
        note_answer(str(mail.home), identity(raw), label)
    return Trial(folder, [mail.inbox, mail.junk], "review", kind=kind)


TRIALS = {"run": run_trial, "undo": undo_trial, "review": review_trial}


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
    (home := folder / "home").mkdir(parents=True)
    (home / "config.toml").write_text(f'imap_password_command = "echo {PASSWORD}"\n')
    folders = (kind.inbox, kind.junk) if isinstance(kind, Server) else local_folders(folder, kind)
    mail = SortedMail(home, *folders)
    (rescued, *spam), (junked, *ham) = (make_many(label, size, 500) for label in ("spam", "ham"))
    mail.deliver(rescued, junked)
    mail.sort()
    mail.drag(rescued, mail.junk, mail.inbox)
    mail.drag(junked, mail.inbox, mail.junk)
    mail.deliver(*itertools.chain(*zip(spam, ham, strict=True)))
    return mail
