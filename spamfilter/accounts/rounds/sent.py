"""Allow the people whom the user has written to, from each account's Sent folders."""

import os
import zlib
from collections.abc import Sequence

from spamfilter.accounts.register import Account
from spamfilter.accounts.rounds.context import Context, Step
from spamfilter.accounts.rounds.copies import Folder
from spamfilter.accounts.rounds.outgoing import HEADERS, OPENING_BYTES, read_outgoing
from spamfilter.engine.senders.correspondents import changing_correspondents
from spamfilter.engine.senders.junking import Junking
from spamfilter.errors import ConfigError, MailboxError
from spamfilter.mailboxes import IMAP_SCHEMES, Mailbox

# Only this many of a folder's newest messages are looked at.
NEWEST_MESSAGES = 5000


class SentReader(Step):
    """In a dry run it does nothing."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._failures: list[str] = []

    def read(self, accounts: Sequence[Account]) -> None:
        """Take in what has been sent since the last round."""
        for account in () if self._dry_run else accounts:
            # Some mail programs delete an mbox when it is emptied.
            names = (n for n in account.sent if n.startswith(IMAP_SCHEMES) or os.path.exists(n))
            for name in names:
                # Through the fetcher, it shares one login with the account's other folders.
                folder = Folder(0, name, "archive", account.name, False, False, False, None)
                try:
                    self._read_new(self._fetcher.mailbox(folder), account)
                except (MailboxError, ConfigError, OSError) as error:
                    self._failures.append(str(error))

    def finish(self, folders: Sequence[Folder]) -> None:
        """Call this once the round has learned. A Sent folder's failure does not fail the round."""
        reported = set(map(str, self._report.problems.values()))
        unreported = (failure for failure in self._failures if failure not in reported)
        self._report.remarks += (f"Sent mail was not read. {failure}" for failure in unreported)
        self._check_junk(folders)

    def _check_junk(self, folders: Sequence[Folder]) -> None:
        """Look for new correspondents in spam that was learned before they were known."""
        junk = [folder for folder in folders if folder.place == "junk" and not self._dry_run]
        for account in {
            each.account for each in junk if self._state.note(_unchecked(each.account))
        }:
            own = [folder for folder in junk if folder.account == account]
            for folder in own:
                if folder not in self._report.problems:
                    with self._fetcher.noting_failure(folder):
                        self._check(folder)
            if not self._report.problems.keys() & own:
                self._state.set_note(_unchecked(account), "")

    def _read_new(self, mailbox: Mailbox, account: Account) -> None:
        note = f"sent {mailbox.name!a}"
        known_version, _, known = self._state.note(note).partition("\n")
        version = mailbox.version()
        if version is not None and ascii(version) == known_version:
            return
        keys = {_short(key): key for key, _ in mailbox.listing()[-NEWEST_MESSAGES:]}
        seen = set(known.split()) & keys.keys()
        own: set[str] = set()
        written: dict[str, float] = {}
        new = [key for short, key in keys.items() if short not in seen]
        for mail in mailbox.read_openings(new, HEADERS, OPENING_BYTES) if new else ():
            outgoing = read_outgoing(mail.raw, self._state.now)
            own.update(outgoing.own)
            for address in outgoing.recipients:
                written[address] = max(written.get(address, 0), outgoing.sent_at)
            seen.add(_short(mail.key))
        if own or written:
            with changing_correspondents(self._spam_filter.home) as correspondents:
                correspondents.note_own(own)
                correspondents.add(written)
        if written and not known:
            self._state.set_note(_unchecked(account.name), "yes")
        is_whole = mailbox.failures.keys() <= mailbox.not_mail
        self._state.set_note(
            note, f"{ascii(version) if is_whole else ''}\n{' '.join(sorted(seen))}"
        )
        self._state.commit()

    def _check(self, folder: Folder) -> None:
        """Stop allowing each correspondent who sent spam that lies in this folder."""
        home = self._spam_filter.home
        copies = {copy.key: copy for copy in self._state.settled(folder, NEWEST_MESSAGES)}
        junking = Junking(home, self._spam_filter.trusted_servers())
        names = ("from", "authentication-results")
        mails = self._fetcher.mailbox(folder).read_openings(list(copies), names)
        culprits = {copies[mail.key].identity: junking.culprit(mail.raw) for mail in mails}
        with changing_correspondents(home) as correspondents:
            for message, address in culprits.items():
                if message and address:
                    correspondents.remove(address, message)


def _unchecked(account: str) -> str:
    """Name the note that is set while an account's Junk is still to be checked."""
    return f"junk unchecked in {account!a}"


def _short(key: str) -> str:
    """Thousands of keys go into one note, so each is cut to a checksum."""
    return f"{zlib.crc32(os.fsencode(key)):08x}"
