"""Open a PATH as a mailbox, whatever its form. The readers are loaded only when one is needed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack

from spamfilter.config import Config
from spamfilter.mailboxes.base import Listing, Mail, Mailbox
from spamfilter.mailboxes.errors import (
    ACCOUNT_ERRORS,
    CalledOffError,
    LoginRefusedError,
    ServerUnavailableError,
    TokenRefusedError,
)
from spamfilter.mailboxes.imap.address import IMAP_SCHEMES
from spamfilter.mailboxes.marks import Mark

__all__ = [
    "ACCOUNT_ERRORS",
    "IMAP_SCHEMES",
    "CalledOffError",
    "Listing",
    "LoginRefusedError",
    "Mail",
    "Mailbox",
    "Mark",
    "ServerUnavailableError",
    "TokenRefusedError",
    "open_destination",
    "open_mailbox",
    "read_mail",
]


def open_mailbox(path: str, home: str, config: Config, *, as_ham: bool = False) -> Mailbox:
    """Open a PATH, or raise MailboxError if it is missing or not mail.

    `home` is where an mbox keeps its journal, and an account its note of a refused password.
    Pass `as_ham` when the mail will be taken for ham: Gmail's Spam and Trash are then left out.
    """
    if path.startswith(IMAP_SCHEMES):
        from spamfilter.mailboxes.imap.folder import open_imap

        return open_imap(path, home, config)
    from spamfilter.mailboxes.local import open_local

    return open_local(path, home, as_ham)


def open_destination(path: str, home: str, config: Config, source: Mailbox) -> Mailbox:
    """Open a PATH to move mail into. One that is missing is created by its first `append`."""
    if path == "-" or path.startswith(IMAP_SCHEMES):
        return open_mailbox(path, home, config)
    from spamfilter.mailboxes.local import open_local_destination

    return open_local_destination(path, home, source)


def read_mail(
    paths: Iterable[str],
    home: str,
    config: Config,
    *,
    as_ham: bool = False,
    notify: Callable[[str], None] | None = None,
) -> Iterator[Mail]:
    """Open every PATH now, so that a typo fails before any work, then stream their messages.

    `notify` is told of mail that was passed over, such as deleted mail.
    """
    with ExitStack() as opening:
        mailboxes = [
            opening.enter_context(open_mailbox(path, home, config, as_ham=as_ham)) for path in paths
        ]
        opened = opening.pop_all()

    def stream() -> Iterator[Mail]:
        with opened:
            for mailbox in mailboxes:
                yield from mailbox.read()
                if notify:
                    for remark in mailbox.remarks():
                        notify(remark)

    return stream()
