"""The mail that needs a person's word."""

import os
from collections.abc import Sequence
from contextlib import closing
from typing import Literal, NamedTuple

from spamfilter.accounts.register import load_accounts
from spamfilter.accounts.rounds.copies import UNDECIDED, Copy, Folder
from spamfilter.accounts.rounds.database import DATABASE_NAME, view_state
from spamfilter.accounts.rounds.fetching import MAX_HELD_BYTES, Fetcher
from spamfilter.accounts.rounds.judging import model_mark
from spamfilter.accounts.rounds.report import Report
from spamfilter.engine.reading import read_or_give_up
from spamfilter.engine.senders.editing import sender_of
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import Mail
from spamfilter.message.fields import Fields
from spamfilter.results import Learned, Result, Verdict

Concern = Literal["possibly good", "unsure", "doubted"]
_MOST_USEFUL_FIRST: tuple[Concern, ...] = ("possibly good", "unsure", "doubted")
_IN_JUNK: dict[Verdict | None, Concern] = {"ham": "possibly good", "unsure": "unsure"}
# A screenful comes first. After that, a step is short enough not to hold up the next message.
_FIRST_STEP_MESSAGES, _STEP_MESSAGES = 30, 100


class Question(NamedTuple):
    concern: Concern
    copy: Copy
    result: Result | None = None
    """The model's present opinion. Reading the message fills in this and the rest."""
    sender: str | None = None
    address: str = ""
    """The sender's, if there is just one. No name in the header can pose as it."""
    source: str = ""

    @property
    def identity(self) -> bytes:
        return self.copy.identity or b""


def review_list(spam_filter: SpamFilter) -> list[Question]:
    """List it as the last round left it, less what has been taught since. No mailbox is opened."""
    with view_state(spam_filter.home) as state:
        folders = state.recall(load_accounts(spam_filter.home))
        waiting = [copy for folder in folders for copy in state.unsettled(folder) if not copy.label]
        copies = waiting + [copy for copy in state.doubted() if copy.label]
    held = spam_filter.learned([copy.identity or b"" for copy in copies])
    # An answer holds for every copy of a message, so one is enough.
    questions = {
        copy.identity: Question(concern, copy)
        for copy, learned in zip(copies, held, strict=True)
        if (concern := _concern(copy, learned))
    }
    return sorted(questions.values(), key=_usefulness)


class _Read(NamedTuple):
    fields: Fields
    source: str
    raw: bytes | None
    """None once too much is held."""


class ReviewList:
    """The list, with its mail read and scored by the model as it is now, a step at a time."""

    def __init__(self, spam_filter: SpamFilter) -> None:
        self.spam_filter = spam_filter
        self.problems: set[str] = set()
        """Why some of the mail could not be read."""
        self._questions: dict[bytes, Question] = {}
        self._unscored: list[Question] = []
        self._read: dict[bytes, _Read] = {}
        self._room_bytes = MAX_HELD_BYTES
        self._loaded: object = None

    def is_outdated(self) -> bool:
        return self._loaded != self._version()

    def reload(self) -> None:
        """Take in what has been learned, moved or met since. `advance` then scores it all again."""
        self._loaded, self._unscored = self._version(), review_list(self.spam_filter)
        known, self._questions = self._questions, {}
        for question in self._unscored:
            was = known.get(question.identity)
            if was and _place(was.copy) == _place(question.copy):
                question = was._replace(concern=question.concern, copy=question.copy)
            else:
                self._read.pop(question.identity, None)
            self._questions[question.identity] = question

    def advance(self) -> bool:
        """Read and score the next few messages, and say whether more are left."""
        size = _STEP_MESSAGES if self._read else _FIRST_STEP_MESSAGES
        step = self._unscored[:size]
        self._take_in([each.copy for each in step if each.identity not in self._read])
        read = {each: self._read[each.identity] for each in step if each.identity in self._read}
        results = self.spam_filter.classify_read([each.fields for each in read.values()])
        for (question, (fields, source, _)), result in zip(read.items(), results, strict=True):
            self._questions[question.identity] = question._replace(
                result=result,
                sender=fields.sender.strip(),
                address=sender_of(fields) or "",
                source=source,
            )
        # Only now, so that a step that fails is tried again.
        del self._unscored[:size]
        return bool(self._unscored)

    def questions(self) -> list[Question]:
        """List, most useful first, what the model has not come to be sure of."""
        questions = (
            question._replace(concern=concern)
            for question in self._questions.values()
            if (concern := _present_concern(question))
        )
        return sorted(questions, key=_usefulness)

    def whole(self) -> list[Question]:
        self.reload()
        while self.advance():
            pass
        return self.questions()

    def message(self, copy: Copy) -> bytes:
        read = self._read.get(copy.identity or b"")
        if read and read.raw:
            return read.raw
        found, problems = fetch_mail(self.spam_filter, [copy])
        if not found:
            raise MailboxError(next(iter(problems.values()), "This message is no longer there."))
        return found[copy].raw

    def _version(self) -> object:
        path = os.path.join(self.spam_filter.home, DATABASE_NAME)
        return os.path.exists(path) and os.stat(path).st_mtime_ns, model_mark(self.spam_filter)

    def _take_in(self, copies: Sequence[Copy]) -> None:
        found, problems = fetch_mail(self.spam_filter, copies)
        self.problems.update(map(str, problems.values()))
        for copy in copies:
            if mail := found.get(copy):
                self._room_bytes -= len(mail.raw)
                held = mail.raw if self._room_bytes > 0 else None
                self._read[copy.identity or b""] = _Read(
                    read_or_give_up(mail.raw), mail.source, held
                )
            elif copy.folder not in problems:
                # It has been deleted or filed since the last round.
                self._questions.pop(copy.identity or b"", None)


def fetch_mail(
    spam_filter: SpamFilter, copies: Sequence[Copy]
) -> tuple[dict[Copy, Mail], dict[Folder, Exception]]:
    """Return the messages that can be had, and the fault of each folder that had one."""
    if not copies:
        return {}, {}
    home, config, report = spam_filter.home, spam_filter.config, Report()
    # On a scratch copy of the state, so that it neither waits for a round nor holds one off.
    with (
        view_state(home, scratch=True) as state,
        closing(Fetcher(home, config, state, report, may_keep=False)) as fetcher,
    ):
        return dict(fetcher.fetch(copies)), report.problems


def _place(copy: Copy) -> tuple[str | None, str]:
    return copy.folder.name if copy.folder else None, copy.key


def _concern(copy: Copy, learned: Learned | None) -> Concern | None:
    if learned:
        return "doubted" if learned.standing == "doubted" else None
    if copy.label or copy.cause not in UNDECIDED:
        return None
    if copy.place == "junk":
        return _IN_JUNK.get(copy.verdict)
    return "unsure" if copy.is_suspect or copy.place == "unsure" else None


def _present_concern(question: Question) -> Concern | None:
    concern, copy, result = question[:3]
    if not result or concern == "doubted":
        return concern
    if copy.place == "junk":
        return _IN_JUNK.get(result.verdict)
    # No round takes mail out of the Unsure folder.
    if copy.place == "unsure" and result.verdict == "ham":
        return "possibly good"
    # Spam that a round has let stay is still in the person's way.
    is_open = result.verdict == "unsure" or result.verdict == copy.verdict == "spam"
    return "unsure" if is_open else None


def _usefulness(question: Question) -> tuple[int, float]:
    """The likeliest ham first. In the simulated month, no other order gained clearly more."""
    score = question.result.score if question.result else question.copy.score or 0
    return _MOST_USEFUL_FIRST.index(question.concern), score
