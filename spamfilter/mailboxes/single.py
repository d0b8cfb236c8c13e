"""One message, named by the `source` that a command printed for it."""

import re
from collections.abc import Collection, Iterator
from contextlib import closing

from spamfilter.errors import MailboxError
from spamfilter.mailboxes.base import Listing, Mail, Mailbox
from spamfilter.mailboxes.files import Files
from spamfilter.mailboxes.marks import Mark
from spamfilter.mailboxes.state_headers import NumberedMail

NUMBERED = re.compile(r"(?s)(?P<file>.+):(?P<number>[0-9]{1,12})(?:@(?P<check>[0-9a-f]{8}))?")
KEYED = re.compile(r"(?s)(?P<file>.+)@(?P<key>[0-9a-f]{32})")


class OneMessage(Mailbox):
    """Read when it is opened, so that a stale name fails before any work is done."""

    def __init__(self, name: str, mail: Mail, within: Mailbox | None = None) -> None:
        super().__init__(name)
        self._mail = mail
        # Kept open, so that several messages of an account need one login.
        self._within = within

    @property
    def is_single(self) -> bool:
        return True

    def read(self, keys: Collection[str] | None = None) -> Iterator[Mail]:
        if keys is None or self._mail.key in keys:
            yield self._mail

    def listing(self) -> list[Listing]:
        return [Listing(self._mail.key, Mark.NONE)]

    def close(self) -> None:
        if self._within:
            self._within.close()


def open_keyed(file: Files, key: str) -> OneMessage:
    """Open the message that has this key, wherever in the file it has come to be."""
    with closing(file.read_all()) as mails:
        for mail in mails:
            if mail.key == key:
                return OneMessage(f"{file.name}@{key}", mail)
    raise MailboxError(f"{file.path}@{key} is no longer in that file: it was moved or deleted.")


def open_numbered(file: Files, number: int, check: str | None) -> OneMessage:
    """Open the Nth message of a file, provided that it is the one that `check` was made for."""
    place = f"{file.path}:{number}"
    with closing(file.read_all()) as mails:
        for mail in mails:
            if isinstance(mail, NumberedMail) and mail.place == place:
                if check and not mail.passes(check):
                    raise MailboxError(
                        f"{place}@{check} is stale: the file has changed, and that message is no "
                        f"longer number {number}. Run `spamfilter classify` for its present name."
                    )
                return OneMessage(f"{file.name}:{number}", mail)
    raise MailboxError(
        file.failures.get(place)
        or f"{file.path} has no message number {number}, or it is marked as deleted."
    )
