"""A simulated month: mail arrives in a Maildir, the real commands run, and a person acts on it.

The commands are called in this process with `time.time` patched, so that a month takes seconds.
Nothing of spamfilter is imported until then, so that another checkout can be put first on the path.
"""

import random
import re
import shlex
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from tests.support.folders import command, deliver, make_maildir, refile

DAYS = 30
DAY_SECONDS = 86_400
START = 1_800_000_000
# How the person treats good mail, whatever their habit with spam.
ANSWERED_SHARE, ARCHIVED_SHARE = 0.05, 0.3
# Of all that arrives, the shares that a provider's own filter puts in Junk.
PROVIDER_JUNKS = {"ham": 0.02, "spam": 0.5}
REVIEWED_A_WEEK = 10
REVIEWS = ("first listed", "any listed", "any mail")
"""What is answered each week: the top of the review list, or a random choice from it or from all
of the week's mail."""


class Habit(NamedTuple):
    spam: str = "drag"
    """What is done with spam in the inbox: drag it to Junk, delete it after a look, or keep it."""
    ham: str = "file"
    """What is done with good mail: file some and keep the rest, keep all, or delete most."""
    looks_in_junk: bool = True
    reads_first: bool = False
    """A phone marks mail as read before the filter has run."""
    has_provider: bool = False


HABITS = {
    "drags": Habit(),
    "opens and deletes": Habit("delete"),
    "phone first": Habit("delete", reads_first=True),
    "keeps everything": Habit("keep", "keep"),
    "deletes good mail too": Habit("delete", "delete"),
    "never looks in Junk": Habit(looks_in_junk=False),
    "provider junks": Habit(looks_in_junk=False, has_provider=True),
}


class Outcome(NamedTuple):
    """Of the mail that reached the inbox, and of what the filter then moved to Junk."""

    spam: int
    spam_caught: int
    ham: int
    ham_junked: int


def live_month(scratch: Path, past, month, habit, rounds_a_day=1, review=None, seed=0):
    """Learn `past` by `init`, then deliver `month`, running the cron line that `init` printed.

    Both are lists of (label, message). `review` is one of REVIEWS, whose choice `seed` varies.
    """
    mail = _Mail(scratch / "Maildir", habit)
    for label, raw in past:
        deliver(mail.junk if label == "spam" else mail.archive, raw, "S")
    clock = [START]
    with mock.patch("time.time", lambda: clock[0]):
        said = command("init", mail.inbox, "--yes", "--home", scratch / "home")
        line = re.findall(r"^\*/5 \* \* \* \* (.*)", said, re.M)[-1]
        jobs = [shlex.split(job.removesuffix(">/dev/null"))[1:] for job in line.split(";")]
        rounds = DAYS * rounds_a_day
        chance, week = random.Random(seed), 7 * rounds_a_day
        for number in range(rounds):
            clock[0] += DAY_SECONDS // rounds_a_day
            mail.arrive(month[len(month) * number // rounds : len(month) * (number + 1) // rounds])
            for job in jobs:
                command(*job)
            mail.read_inbox()
            if habit.looks_in_junk and (number + 1) % (3 * rounds_a_day) == 0:
                mail.rescue()
            if review and number % week == week // 2:
                arrived = month[: len(month) * (number + 1) // rounds]
                _review(str(scratch / "home"), review, arrived, len(month) * 7 // DAYS, chance)
    return Outcome(**mail.counts)


def _review(home, how, arrived, week_size, chance):
    """Answer truthfully, one message at a time, by the calls that the screen makes."""
    from spamfilter import SpamFilter
    from spamfilter.accounts.answers.pending import Clerk, note_answer
    from spamfilter.accounts.answers.review import ReviewList, fetch_mail
    from spamfilter.accounts.register import load_accounts
    from spamfilter.accounts.rounds.database import view_state
    from spamfilter.message.identity import identity

    truth = {identity(raw): label for label, raw in arrived}
    with SpamFilter(home) as spam_filter:
        with view_state(home) as state:
            state.recall(load_accounts(home))
            copies = [c for c in state.of(list(truth)[-week_size:]) if not c.left_at]
        unasked = [copy.identity for copy in fetch_mail(spam_filter, copies)[0]]
        review_list = ReviewList(spam_filter)
        for _ in range(REVIEWED_A_WEEK):
            if how != "any mail":
                questions = review_list.whole()
                # The simulated past has no wrong labels, so a doubted one is as it was filed.
                truth |= {q.identity: q.copy.label for q in questions if q.identity not in truth}
                unasked = [question.identity for question in questions]
            if unasked:
                chosen = unasked.pop(0 if how == "first listed" else chance.randrange(len(unasked)))
                Clerk(spam_filter).carry_out(note_answer(home, chosen, truth[chosen]))


class _Mail:
    """The Maildir, and the person who reads it after each round and looks in Junk every 3 days."""

    def __init__(self, path, habit):
        self.inbox = make_maildir(path)
        self.archive, self.junk = make_maildir(path / ".Archive"), make_maildir(path / ".Junk")
        self.counts = dict.fromkeys(Outcome._fields, 0)
        self._habit = habit
        self._chance = random.Random(0)
        self._unread, self._doomed, self._junked_ham = [], [], []

    def arrive(self, mails):
        for label, raw in mails:
            # Drawn for every message, so that each habit meets the same luck.
            provider, treatment = self._chance.random(), self._chance.random()
            if self._habit.has_provider and provider < PROVIDER_JUNKS[label]:
                file = deliver(self.junk, raw)
                self._junked_ham += [file] if label == "ham" else []
            else:
                file = deliver(self.inbox, raw, "S" if self._habit.reads_first else None)
                self._unread.append((label, file, treatment))

    def read_inbox(self):
        while self._doomed:
            self._doomed.pop().unlink(missing_ok=True)
        for label, file, treatment in self._unread:
            self.counts[label] += 1
            if file.exists():
                self._treat_ham(file, treatment) if label == "ham" else self._treat_spam(file)
            elif label == "spam":
                self.counts["spam_caught"] += 1
            else:
                self.counts["ham_junked"] += 1
                self._junked_ham.append(self.junk / file.parent.name / file.name)
        self._unread = []

    def rescue(self):
        for file in filter(Path.exists, self._junked_ham):
            refile(file, self.inbox, "S")
        self._junked_ham = []

    def _treat_spam(self, file):
        if self._habit.spam == "drag":
            refile(file, self.junk, "S")
        else:
            self._open(file, then_delete=self._habit.spam == "delete")

    def _treat_ham(self, file, treatment):
        if treatment < ANSWERED_SHARE:
            refile(file, flags="RS")
        elif self._habit.ham == "file" and treatment < ANSWERED_SHARE + ARCHIVED_SHARE:
            refile(file, self.archive, "S")
        else:
            self._open(file, then_delete=self._habit.ham == "delete" and treatment > 0.2)

    def _open(self, file, then_delete):
        """What is to be deleted lies there, read, through one more round."""
        file = refile(file, flags="S")
        if then_delete:
            self._doomed.append(file)
