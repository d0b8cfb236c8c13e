"""Open a PATH as a mailbox, whatever its form."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack

from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes.base import Listing, Mail, Mailbox
from spamfilter.mailboxes.files import FileFolder, MailFile, Stream
from spamfilter.mailboxes.forms import is_plain_mbox
from spamfilter.mailboxes.imap_address import IMAP_SCHEMES
from spamfilter.mailboxes.maildir import Maildir, is_maildir
from spamfilter.mailboxes.mbox import Mbox
from spamfilter.mailboxes.takeout import GmailSelection

__all__ = ["Listing", "Mail", "Mailbox", "open_destination", "open_mailbox", "read_mail"]


def open_mailbox(path: str, home: str, config: Config, *, as_ham: bool = False) -> Mailbox:
    """Open a PATH, or raise MailboxError if it is missing or not mail.

    An mbox keeps its journal in `home`.
    Pass `as_ham` when the mail will be taken for ham: Gmail's Spam and Trash are then left out.
    """
    if path.startswith(IMAP_SCHEMES):
        from spamfilter.mailboxes.imap import ImapMailbox

        return ImapMailbox(path, config)
    path, labels = _split_labels(os.path.expanduser(path))
    try:
        mailbox = _open_local(path, home)
    except OSError as error:
        raise MailboxError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    if labels or (as_ham and not isinstance(mailbox, Maildir)):
        return GmailSelection(mailbox, labels, as_ham)
    return mailbox


def open_destination(path: str, home: str, config: Config, source: Mailbox) -> Mailbox:
    """Open a PATH to move mail into. One that is missing is created by its first `append`."""
    local = os.path.expanduser(path)
    if path == "-" or path.startswith(IMAP_SCHEMES):
        return open_mailbox(path, home, config)
    if os.path.exists(local):
        # A crash while a Maildir is being created leaves no more than these.
        is_empty = os.path.isdir(local) and set(os.listdir(local)) <= {"tmp", "maildirfolder"}
        return Maildir(local) if is_empty else open_mailbox(path, home, config)
    parent = os.path.dirname(os.path.abspath(local))
    if not os.path.isdir(parent):
        raise MailboxError(f"Cannot create {path}: there is no folder {parent}.")
    near_maildir = isinstance(source, Maildir) or is_maildir(parent)
    if local.endswith("/") or (near_maildir and not local.endswith(".mbox")):
        return Maildir(local)
    return Mbox(local, home)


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


def _split_labels(path: str) -> tuple[str, str]:
    """Part `FILE#LABELS` at the first `#` that follows something real. Either may hold a `#`."""
    if not os.path.exists(path):
        for at, character in enumerate(path):
            if character == "#" and (path[:at] == "-" or os.path.exists(path[:at])):
                return path[:at], path[at + 1 :]
    return path, ""


def _open_local(path: str, home: str) -> Mailbox:
    if path == "-":
        return Stream(path)
    os.stat(path)
    if os.path.isdir(path):
        return Maildir(path) if is_maildir(path) else FileFolder(path)
    if not os.path.isfile(path):
        return Stream(path)
    return Mbox(path, home) if is_plain_mbox(path) else MailFile(path)
