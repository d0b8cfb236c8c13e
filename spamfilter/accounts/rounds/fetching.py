"""A round's way to the mail: each folder opened once, and each message downloaded once."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from spamfilter.accounts.rounds.copies import DAY_SECONDS, Copy, Folder
from spamfilter.accounts.rounds.kept import KeptMail
from spamfilter.accounts.rounds.report import Report
from spamfilter.accounts.rounds.state import State
from spamfilter.config import Config
from spamfilter.errors import ConfigError, MailboxError
from spamfilter.mailboxes import IMAP_SCHEMES, Mail, Mailbox, open_destination, open_mailbox
from spamfilter.message.identity import identity

# A fifth of what Gmail allows, which leaves the rest to the person's mail programs.
DAILY_DOWNLOAD_BYTES = 500 * 10**6
# What a round has read stays in memory up to this much. Local mail past it is read again.
MAX_HELD_BYTES = 256 * 2**20


def is_remote(folder: Folder) -> bool:
    return folder.name.startswith(IMAP_SCHEMES)


def _by_folder(copies: Iterable[Copy]) -> dict[Folder, dict[str, Copy]]:
    groups: defaultdict[Folder, dict[str, Copy]] = defaultdict(dict)
    folder, group = None, {}
    for copy in copies:
        # Copies come in runs from one folder, so it is looked up once for each run.
        if copy.folder and copy.folder is not folder:
            folder, group = copy.folder, groups[copy.folder]
        group[copy.key] = copy
    return groups


class Fetcher:
    """A folder that fails is noted in the report, and the others go on."""

    def __init__(
        self, home: str, config: Config, state: State, report: Report, *, may_keep: bool
    ) -> None:
        self._home, self._config, self._state, self._report = home, config, state, report
        self._kept = KeptMail(home)
        self._may_keep = may_keep
        self._stack = ExitStack()
        self._mailboxes: dict[str, Mailbox] = {}
        self._held: dict[int | None, Mail] = {}
        self._held_bytes = 0

    def close(self) -> None:
        self._stack.close()

    def use(self, mailbox: Mailbox) -> None:
        """Take a mailbox that the caller has opened, and will close."""
        self._mailboxes[mailbox.name] = mailbox

    def create(self, folder: Folder, source: Folder) -> None:
        """Make sure that there is a folder to move mail into."""
        mailbox = open_destination(folder.name, self._home, self._config, self.mailbox(source))
        self.use(self._stack.enter_context(mailbox))
        mailbox.append([])

    def is_missing(self, folder: Folder) -> bool:
        if not is_remote(folder):
            return not os.path.exists(folder.name)
        from spamfilter.mailboxes.imap.folder import ImapMailbox  # It loads the IMAP library.

        with self.noting_failure(folder):
            if isinstance(mailbox := self.mailbox(folder), ImapMailbox):
                return all(each.url != mailbox.name for each in mailbox.account_folders())
        return False

    def mailbox(self, folder: Folder) -> Mailbox:
        if folder.name not in self._mailboxes:
            # This leaves out what Gmail labels as spam, but makes a mailbox read-only.
            as_ham = folder.place != "junk" and not folder.is_sorted
            mailbox = open_mailbox(folder.name, self._home, self._config, as_ham=as_ham)
            self._mailboxes[folder.name] = self._stack.enter_context(mailbox)
        return self._mailboxes[folder.name]

    @contextmanager
    def noting_failure(self, folder: Folder) -> Iterator[None]:
        try:
            yield
        except (MailboxError, ConfigError, OSError) as error:
            self._report.problems.setdefault(folder, error)

    def fetch(
        self, copies: Iterable[Copy], *, download: bool = True
    ) -> Iterator[tuple[Copy, Mail]]:
        """Yield those messages that can be had. Without `download`, no server is asked."""
        for folder, group in _by_folder(copies).items():
            absent = {}
            for key, copy in group.items():
                if mail := self._at_hand(folder, copy):
                    yield copy, mail
                else:
                    absent[key] = copy
            if absent and (download or not is_remote(folder)):
                yield from self._read(folder, absent)

    def fetch_in_budget(self, copies: Iterable[Copy]) -> Iterator[tuple[Copy, Mail]]:
        """Yield those messages that are at hand, and as many others as today's budget allows."""
        for folder, group in _by_folder(copies).items():
            for copy, mail in self.fetch(list(group.values()), download=False):
                group.pop(copy.key, None)
                yield copy, mail
            if is_remote(folder):
                yield from self.fetch(self.within_budget(folder, list(group.values())))

    def fetch_for_scoring(self, copies: Sequence[Copy]) -> Iterator[tuple[Copy, Mail]]:
        """Yield messages to score. Followed mail that has a verdict is not downloaded again."""
        may_download = {c: not c.verdict or not (c.folder and c.folder.is_followed) for c in copies}
        yield from self.fetch_in_budget(copy for copy in copies if may_download[copy])
        yield from self.fetch((copy for copy in copies if not may_download[copy]), download=False)

    def can_forge_marks(self, folder: Folder) -> bool:
        """In an mbox the marks are headers, which a sender can write."""
        return self.mailbox(folder).marks_are_headers

    def within_budget(self, folder: Folder, copies: Sequence[Copy]) -> Sequence[Copy]:
        """Return as many of these as today's downloads from their account have room for."""
        if not is_remote(folder) or not copies:
            return copies
        room = DAILY_DOWNLOAD_BYTES - self._downloaded(folder)
        if room <= 0 or folder in self._report.problems:
            return []
        with self.noting_failure(folder):
            sizes = self.mailbox(folder).download_sizes([copy.key for copy in copies])
            for count, copy in enumerate(copies):
                if room <= 0:
                    return copies[:count]
                room -= sizes.get(copy.key, 0)
        return copies

    def _at_hand(self, folder: Folder, copy: Copy) -> Mail | None:
        if copy.id in self._held:
            return self._held[copy.id]
        raw = self._kept.get(copy.identity) if copy.identity and is_remote(folder) else None
        return None if raw is None else Mail(raw, self.mailbox(folder).source(copy.key), copy.key)

    def _read(self, folder: Folder, copies: dict[str, Copy]) -> Iterator[tuple[Copy, Mail]]:
        if folder in self._report.problems:
            return
        remote = is_remote(folder)
        with self.noting_failure(folder):
            mailbox = self.mailbox(folder)
            before = mailbox.downloaded
            try:
                for mail in mailbox.read(list(copies)):
                    copy = copies[mail.key]
                    copy.identity = copy.identity or identity(mail.raw)
                    if remote and folder.is_followed and self._may_keep:
                        self._kept.put(copy.identity, mail.raw)
                    self._held_bytes += len(mail.raw)
                    if self._held_bytes <= MAX_HELD_BYTES:
                        self._held[copy.id] = mail
                    yield copy, mail
            finally:
                if remote:
                    total = self._downloaded(folder) + mailbox.downloaded - before
                    self._state.set_note(self._budget_note(folder), f"{self._today()} {total}")
            self._report.remarks += mailbox.failures.values()
            for key in mailbox.not_mail & copies.keys():
                copies[key].cause = "ignored"

    def _downloaded(self, folder: Folder) -> int:
        day, _, total = self._state.note(self._budget_note(folder)).partition(" ")
        return int(total) if day == self._today() else 0

    def _budget_note(self, folder: Folder) -> str:
        return f"downloaded from {self.mailbox(folder).account}"

    def _today(self) -> str:
        return str(self._state.now // DAY_SECONDS)
