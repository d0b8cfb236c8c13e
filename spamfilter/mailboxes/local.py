"""Open a PATH on this computer as the kind of mailbox that it is."""

import os
import stat

from spamfilter.errors import MailboxError
from spamfilter.mailboxes.base import Mailbox
from spamfilter.mailboxes.files import FileFolder, Files, MailFile, Stream
from spamfilter.mailboxes.forms import is_plain_mbox
from spamfilter.mailboxes.maildir import Maildir, is_in_maildir, is_maildir, read_named
from spamfilter.mailboxes.mbox import Mbox
from spamfilter.mailboxes.single import KEYED, NUMBERED, OneMessage, open_keyed, open_numbered
from spamfilter.mailboxes.takeout import GmailSelection


def open_local(path: str, home: str, as_ham: bool = False) -> Mailbox:
    path = os.path.expanduser(path)
    try:
        if single := _open_single(path, home):
            return single
        path, labels = _split_labels(path)
        mailbox = _open_whole(path, home)
    except OSError as error:
        raise MailboxError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    if labels or (as_ham and not isinstance(mailbox, Maildir)):
        return GmailSelection(mailbox, labels, as_ham)
    return mailbox


def open_local_destination(path: str, home: str, source: Mailbox) -> Mailbox:
    local = os.path.expanduser(path)
    if os.path.exists(local):
        # A crash while a Maildir is being created leaves no more than these.
        is_empty = os.path.isdir(local) and set(os.listdir(local)) <= {"tmp", "maildirfolder"}
        return Maildir(local) if is_empty else open_local(path, home)
    parent = os.path.dirname(os.path.abspath(local))
    if not os.path.isdir(parent):
        raise MailboxError(f"Cannot create {path}: there is no folder {parent}.")
    near_maildir = isinstance(source, Maildir) or is_maildir(parent)
    if local.endswith("/") or (near_maildir and not local.endswith(".mbox")):
        return Maildir(local)
    return Mbox(local, home)


def _split_labels(path: str) -> tuple[str, str]:
    """Part `FILE#LABELS` at the first `#` that follows something real. Either may hold a `#`."""
    if not os.path.exists(path):
        for at, character in enumerate(path):
            if character == "#" and (path[:at] == "-" or os.path.exists(path[:at])):
                return path[:at], path[at + 1 :]
    return path, ""


def _open_single(path: str, home: str) -> OneMessage | None:
    """Open the source of a message, if it is one. A file that really has this name comes first."""
    numbered = None if os.path.lexists(path) else NUMBERED.fullmatch(path)
    if numbered and (numbered["file"] == "-" or os.path.isfile(numbered["file"])):
        file = _open_file(numbered["file"], home)
        return open_numbered(file, int(numbered["number"]), numbered["check"])
    keyed = None if os.path.lexists(path) else KEYED.fullmatch(path)
    if keyed and os.path.isfile(keyed["file"]):
        return open_keyed(_open_file(keyed["file"], home), keyed["key"])
    return OneMessage(os.path.abspath(path), read_named(path)) if is_in_maildir(path) else None


def _open_whole(path: str, home: str) -> Mailbox:
    if path != "-" and os.path.isdir(path):
        return Maildir(path) if is_maildir(path) else FileFolder(path)
    return _open_file(path, home)


def _open_file(path: str, home: str) -> Files:
    if path == "-" or not stat.S_ISREG(os.stat(path).st_mode):
        return Stream(path)
    return Mbox(path, home) if is_plain_mbox(path) else MailFile(path)
