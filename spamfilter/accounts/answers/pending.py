"""Answers that were given in `review`, from the key press until they have been carried out.

Each is noted as an empty file whose name says it all. Making one is quick, cannot be half done,
and needs no block of the disk.
"""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from spamfilter.accounts.answers import answering
from spamfilter.accounts.answers.review import fetch_mail
from spamfilter.accounts.answers.undo import undo
from spamfilter.accounts.history.acts import Act
from spamfilter.accounts.history.reading import last_taught_in
from spamfilter.accounts.register import load_accounts
from spamfilter.accounts.rounds.copies import Copy
from spamfilter.accounts.rounds.database import view_state
from spamfilter.engine.reading import read_or_give_up
from spamfilter.engine.senders.editing import sender_of
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import MailboxError, SpamfilterError
from spamfilter.mailboxes import Mail
from spamfilter.mailboxes.durable import writing
from spamfilter.results import Label, Learned
from spamfilter.system.disk import private

FOLDER_NAME = "answers"
_NOTE_NAME = re.compile(r"[0-9]+-((?:[0-9a-f]{2})+)-(ham|spam|allow)")


class Answer(NamedTuple):
    note: str
    """The path of its file."""
    identity: bytes
    label: Label
    allows: bool
    """Its sender is to be allowed as well."""

    def discard(self) -> None:
        with writing(self.note), suppress(FileNotFoundError):
            os.unlink(self.note)


def note_answer(home: str, identity: bytes, label: Label, allows: bool = False) -> Answer:
    folder = os.path.join(home, FOLDER_NAME)
    note = os.path.join(folder, f"{time.time_ns()}-{identity.hex()}-{'allow' if allows else label}")
    with writing(folder):
        os.makedirs(folder, 0o700, exist_ok=True)
        os.close(private(note, os.O_CREAT | os.O_WRONLY))
    return Answer(note, identity, label, allows)


def pending_answers(home: str) -> list[Answer]:
    """Return those that are yet to be carried out, oldest first."""
    folder = os.path.join(home, FOLDER_NAME)
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [
        Answer(
            os.path.join(folder, found[0]),
            bytes.fromhex(found[1]),
            "spam" if found[2] == "spam" else "ham",
            found[2] == "allow",
        )
        for found in filter(None, map(_NOTE_NAME.fullmatch, names))
    ]


class Clerk:
    """Carries answers out and takes them back. Each method returns a remark, often empty."""

    def __init__(self, spam_filter: SpamFilter) -> None:
        self._spam_filter = spam_filter
        self._acts: defaultdict[Answer, list[Act]] = defaultdict(list)
        self._unfinished: dict[Answer, Learned | None] = {}
        """What the model held before each answer that a fault has cut short."""

    def carry_out(self, answer: Answer) -> str:
        """After a fault the answer stays noted, and carrying it out again does no harm."""
        if not os.path.exists(answer.note):
            return ""  # It has been undone already.
        try:
            remark = self._carry_out(answer)
        except (SpamfilterError, OSError) as error:
            raise SpamfilterError(f"{error} Your answer is kept, to be tried again.") from error
        answer.discard()
        return remark

    def take_back(self, answer: Answer) -> str:
        try:
            left = self._take_back(answer)
        except (SpamfilterError, OSError) as error:
            raise SpamfilterError(
                f"{error} Your answer was not undone. Answer again, or use `spamfilter undo`."
            ) from error
        if left:
            return "That message has changed since your answer, so not all of it was undone."
        return ""

    def catch_up(self, answers: Sequence[Answer]) -> str:
        """Carry out what a kill or a fault has left. One's failure stops no other."""
        remark, faults = "", []
        for answer in answers:
            if self._is_overtaken(answer):
                answer.discard()
            try:
                remark = self.carry_out(answer) or remark
            except SpamfilterError as error:
                faults.append(error)
        if faults:
            raise faults[0]
        return remark

    def _take_back(self, answer: Answer) -> int:
        """Return how many of its labels and moves have to stand."""
        undone = [undo(self._spam_filter, act) for act in self._acts.pop(answer, [])[::-1]]
        if answer in self._unfinished:
            self._spam_filter.restore({answer.identity: self._unfinished.pop(answer)})
        return sum(each.left + each.replaced for each in undone)

    def _is_overtaken(self, answer: Answer) -> bool:
        """Has the person labelled the message otherwise since they gave this answer?"""
        (held,) = self._spam_filter.learned([answer.identity])
        if not held or held.standing != "firm" or held.label == answer.label:
            return False
        # Mail with a firm label is asked about only after an answer that could not be undone.
        home, config = self._spam_filter.home, self._spam_filter.config
        if not config.history_days:
            return any(copy.speaks_for_its_label for copy in self._copies(answer.identity))
        return last_taught_in(answer.identity, home, config) != "review"

    def _carry_out(self, answer: Answer) -> str:
        found = self._fetch(answer.identity)
        if not found:
            return "A message was deleted before your answer could be learned."
        raw = next(iter(found.values())).raw
        address = sender_of(read_or_give_up(raw)) if answer.allows else None
        self._unfinished.setdefault(answer, self._spam_filter.learned([answer.identity])[0])
        for copy in {copy.account: copy for copy in found}.values():
            act = answering.answer(self._spam_filter, copy, answer.label, raw, address)
            self._acts[answer].append(act)
        del self._unfinished[answer]
        return ""

    def _fetch(self, identity: bytes) -> dict[Copy, Mail]:
        """Return the message from wherever it can be read, or nothing if it has been deleted."""
        for copy in self._copies(identity):
            # A crash may have come before the state had its new key.
            if copy.bound_for or not copy.key:
                answering.locate(self._spam_filter, copy)
        copies = self._copies(identity)
        found, problems = fetch_mail(self._spam_filter, [copy for copy in copies if copy.key])
        if not found and not all(copy.left_at for copy in copies):
            fault = "A message is not where the last round left it."
            raise MailboxError(next(iter(problems.values()), fault))
        return found

    def _copies(self, identity: bytes) -> list[Copy]:
        home = self._spam_filter.home
        with view_state(home) as state:
            state.recall(load_accounts(home))
            return [copy for copy in state.of([identity]) if copy.folder]


@contextmanager
def open_clerk(home: str) -> Iterator[Clerk]:
    """At the end, which may be that the screen was killed, it finishes what is still noted."""
    with SpamFilter(home) as spam_filter:
        clerk = Clerk(spam_filter)
        yield clerk
        with suppress(SpamfilterError):
            clerk.catch_up(pending_answers(home))
