"""Look through folders: list those that have changed, and read what is new to them."""

import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from itertools import chain, zip_longest

from spamfilter.accounts.rounds.context import Context, Step
from spamfilter.accounts.rounds.copies import Copy, Folder
from spamfilter.accounts.rounds.fetching import is_remote
from spamfilter.accounts.rounds.tracing import note_marks
from spamfilter.errors import ConfigError
from spamfilter.mailboxes import Mailbox
from spamfilter.message.stamp import VERDICT_HEADER, header_span
from spamfilter.message.wrappers import forwarded
from spamfilter.results import VERDICTS

# From one server, a round takes this much old mail of each label, newest first.
BACKLOG_MESSAGES = 5000
# This much new mail in a folder is fetched even when the day's budget is spent.
FREE_MESSAGES = 500
# An interrupt loses no more reading than this.
_TURN_MESSAGES = 250

_STAMP = re.compile(
    rb"^%s: (%s);(.*; list=)?" % (VERDICT_HEADER.encode(), "|".join(VERDICTS).encode()),
    re.MULTILINE,
)
_VERDICT_BY_BYTES = {verdict.encode(): verdict for verdict in VERDICTS}


def _note_stamp(copy: Copy, raw: bytes) -> None:
    found = _STAMP.search(raw, 0, header_span(raw)[1])
    copy.stamp = _VERDICT_BY_BYTES[found[1]] if found else None
    if found and found[2]:
        # A list decided, so the stamp says where the mail was put, and not how it scored.
        copy.was_blocked = copy.stamp == "spam"
        copy.is_suspect = not copy.was_blocked


def _refuse_trash(mailbox: Mailbox) -> None:
    from spamfilter.accounts.roles import is_trash  # It loads the IMAP library.

    if is_trash(mailbox):
        raise ConfigError(f"{mailbox.name} cannot be followed: Trash holds ham and spam.")


class Survey(Step):
    def __init__(self, context: Context, backlog: int = BACKLOG_MESSAGES) -> None:
        super().__init__(context)
        self._backlog = backlog

    def list_folder(self, folder: Folder) -> None:
        """Note what has come, what has gone and what has been marked."""
        self._report.sizes[folder] = None
        if folder in self._report.problems:
            return
        with self._fetcher.noting_failure(folder):
            mailbox = self._fetcher.mailbox(folder)
            is_new = folder.is_followed and not folder.is_started
            if is_new:
                _refuse_trash(mailbox)
            version = mailbox.version()
            if version is None or version != folder.version:
                self._compare(folder, mailbox)
            if is_new:
                self._state.start_over(folder)
                self._report.remarks += mailbox.remarks()
            self._state.note_listed(folder, version)
            self._report.sizes[folder] = self._state.size(folder)
        self._state.commit()

    def read_new(self, folders: Sequence[Folder]) -> Generator[Copy, None, None]:
        """Find out which message each new key holds, and yield each as it is read."""
        backlog: Counter[Folder] = Counter()
        forwards: dict[Folder, list[Copy]] = {folder: [] for folder in folders}
        for folder, turn in self._turns(folders):
            read = []
            try:
                for copy, mail in self._fetcher.fetch(turn):
                    _note_stamp(copy, mail.raw)
                    if copy.is_backlog and copy.place == "junk":
                        backlog[folder] += 1
                        if forwarded(mail.raw):
                            forwards[folder].append(copy)
                    read.append(copy)
                    yield copy
            finally:
                self._state.update(read, "identity", "stamp", "was_blocked", "is_suspect")
                self._state.update((copy for copy in turn if copy.cause), "cause")
                self._state.commit()
        for folder, count in backlog.items():
            if 2 * len(forwards[folder]) > count:
                self._ignore_forwards(folder, forwards[folder], count)
        self._report.postponed = sum(map(self._state.count_unread, filter(is_remote, folders)))

    def _compare(self, folder: Folder, mailbox: Mailbox) -> None:
        listed, known, now = mailbox.marks_by_key(), self._state.marks(folder), self._state.now
        changed = self._state.at(folder, (key for key, _ in known.items() - listed.items()))
        for copy in changed:
            if copy.key not in listed:
                copy.left_at = now
                continue
            before, copy.marks = copy.marks, listed[copy.key]
            if copy.cause not in (None, "ignored"):
                note_marks(copy, before)
        self._state.save(changed)
        new = mailbox.by_arrival(key for key in listed if key not in known)
        self._state.add_keys(folder, ((key, listed[key]) for key in new))

    def _turns(self, folders: Sequence[Folder]) -> Iterator[tuple[Folder, Sequence[Copy]]]:
        """Yield what to read: all local and new mail, then old mail from each folder in turn."""
        queues = []
        # Spam is the scarcer label, so it gets the first share of a budget.
        for folder in sorted(folders, key=lambda folder: folder.place != "junk"):
            if not is_remote(folder):
                yield folder, self._state.unread(folder)
                continue
            limit = FREE_MESSAGES + self._backlog if folder.is_followed else -1
            unread = self._state.unread(folder, limit)
            new = [copy for copy in unread[:FREE_MESSAGES] if not copy.is_backlog]
            yield folder, new
            starts = range(len(new), len(unread), _TURN_MESSAGES)
            queues.append([(folder, unread[at : at + _TURN_MESSAGES]) for at in starts])
        taken: Counter[tuple[str, bool]] = Counter()
        for folder, turn in filter(None, chain.from_iterable(zip_longest(*queues))):
            share = folder.account, folder.place == "junk"
            if taken[share] < self._backlog or not folder.is_followed:
                taken[share] += len(turn)
                yield folder, self._fetcher.within_budget(folder, turn)

    def _ignore_forwards(self, folder: Folder, forwards: list[Copy], total: int) -> None:
        for copy in forwards:
            copy.cause = "ignored"
        self._state.save(forwards)
        self._report.remarks.append(
            f"{len(forwards):,} of the {total:,} messages in {folder.name} are forwards, with the "
            "spam attached. They were not learned, since they would teach that those who forwarded "
            "them send spam. To learn the attached messages, use `spamfilter train --attached`."
        )
