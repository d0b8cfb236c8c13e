"""Tell from a file's first bytes what form of mail it holds, and unwrap it."""

import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from spamfilter.errors import MailboxError
from spamfilter.mailboxes.framing import HEADER_NAME, MAX_MESSAGE_BYTES, too_large
from spamfilter.mailboxes.locking import between_writes
from spamfilter.message.separator import SEPARATOR, SEPARATOR_START

HEAD_BYTES = 64 << 10

_GZIP = b"\x1f\x8b"
_OUTLOOK = "Save the mail as .eml or mbox, or convert it with"
_FOREIGN = {
    b"!BDN": f"it is an Outlook .pst or .ost file. {_OUTLOOK} readpst",
    b"\xd0\xcf\x11\xe0": f"it is an Outlook .msg or another Office file. {_OUTLOOK} msgconvert",
    b"PK\x03\x04": "it is a zip archive. Unpack it first",
    b"\xfd7zXZ": "it is compressed with xz. Unpack it first",
    b"BZh9": "it is compressed with bzip2. Unpack it first",
    b"\x28\xb5\x2f\xfd": "it is compressed with zstd. Unpack it first",
    b"\xff\xfe": "it was saved as UTF-16. Save it again as UTF-8",
    b"\xfe\xff": "it was saved as UTF-16. Save it again as UTF-8",
}
# What editors and exports put above the mail: a byte-order mark and blank lines.
_PADDING = re.compile(rb"(?:\xef\xbb\xbf)?(?:(?>(?:[ \t]*+\r?\n)+)(?=From |%s|\Z))?" % HEADER_NAME)
_EMLX_COUNT = re.compile(rb"(\d{1,10}) *+\r?\n(?=From |%s)" % HEADER_NAME)
_EMLX_PLIST = re.compile(rb"<\?xml|<plist")
_MAIL_HEADER = re.compile(
    rb"(?:[^\r\n][^\n]*+\n)*?(?:From|To|Cc|Subject|Date|Received|Return-Path|Delivered-To|Sender"
    rb"|Reply-To|Message-ID|MIME-Version|DKIM-Signature|(?:Content|ARC|X)-[-\w]++)[ \t]*+:",
    re.IGNORECASE,
)
# Prose can start with "From " too.
_MBOX_START = re.compile(
    rb"%s(?:[^\n]*?\d:\d\d(?::\d\d| \d{4})|[^\n]*+\n%s)" % (SEPARATOR_START, HEADER_NAME)
)
_MESSAGE_NAME = re.compile(r"(?:\.emlx?|:2,[A-Za-z]*)\Z", re.IGNORECASE)


class Opened(NamedTuple):
    """A file whose first bytes have been read."""

    head: bytes
    read: Callable[[int], bytes]
    """Gives what follows `head`."""
    compressed: bool


def open_unnoticed(path: str) -> io.BufferedReader:
    """Open a file and leave its access time, by which shells know that an mbox has new mail."""
    # Only Linux has the flag, and only for the file's owner.
    unnoticed = getattr(os, "O_NOATIME", 0) if os.stat(path).st_uid == os.geteuid() else 0
    return open(os.open(path, os.O_RDONLY | unnoticed), "rb")


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Name the file in any fault."""
    try:
        yield
    except FileNotFoundError:
        raise  # Among files that a mail program is moving about, that is no fault.
    except (MailboxError, OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise MailboxError(f"Cannot read {path}: {cause}.") from error


def read_head(file: io.BufferedReader) -> Opened:
    read: Callable[[int], bytes] = file.read
    if compressed := file.peek(2).startswith(_GZIP):
        import gzip

        read = gzip.GzipFile(fileobj=file).read
    return Opened(read(HEAD_BYTES), read, compressed)


def padding(head: bytes) -> int:
    """Count the bytes above the mail."""
    found = _PADDING.match(head)
    return found.end() if found else 0


def is_message_name(path: str) -> bool:
    """A file named as one message is one message, whatever lines it holds."""
    return bool(_MESSAGE_NAME.search(path))


def is_mbox(head: bytes, path: str) -> bool:
    top = padding(head)
    return top == len(head) or bool(_MBOX_START.match(head, top) and not is_message_name(path))


def check_is_mail(head: bytes, path: str) -> None:
    for magic, cause in _FOREIGN.items():
        if head.startswith(magic):
            raise MailboxError(cause)
    if head.startswith(b"ustar", 257):
        raise MailboxError("it is a tar archive. Unpack it first")
    if head.count(b"\r") > 2 and b"\n" not in head:
        raise MailboxError("its lines end in a bare CR. Save it again with LF or CRLF line ends")
    if not (
        is_message_name(path) or is_mbox(head, path) or _MAIL_HEADER.match(head, padding(head))
    ):
        raise MailboxError("it is not mail: it starts with neither mail headers nor a From line")


def is_plain_mbox(path: str) -> bool:
    """Check that a file is mail, and tell whether it is an mbox that could be written to."""
    with reading(path), open_unnoticed(path) as file:
        # A first delivery may be under way, with only a byte of it written.
        with between_writes(file.fileno(), path):
            opened = read_head(file)
        check_is_mail(opened.head, path)
        return is_mbox(opened.head, path) and not opened.compressed


def read_message(opened: Opened) -> tuple[bytes, bytes]:
    """Read a file of one message. Return its separator line, if any, and the message."""
    raw = opened.head
    if len(raw) == HEAD_BYTES:
        blocks = [raw]
        while block := opened.read(HEAD_BYTES):
            blocks.append(block)
            if len(blocks) * HEAD_BYTES > MAX_MESSAGE_BYTES:
                raise too_large("it")
        raw = b"".join(blocks)
    raw = raw[padding(raw) :]
    if count := _EMLX_COUNT.match(raw):
        # The count alone would cut a message whose line ends were changed to CRLF.
        plist = _EMLX_PLIST.search(raw, count.end() + int(count[1]))
        raw = raw[count.end() : plist.start() if plist else None]
    line = SEPARATOR.match(raw)
    return (line[0], raw[line.end() :]) if line else (b"", raw)
