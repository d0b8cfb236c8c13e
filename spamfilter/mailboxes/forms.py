"""Tell from a file's first bytes what form of mail it holds, and unwrap it."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from spamfilter.errors import MailboxError
from spamfilter.mailboxes.compression import unpacking
from spamfilter.mailboxes.delimited import DELIMITED_START
from spamfilter.mailboxes.errors import NotMailError
from spamfilter.mailboxes.framing import (
    HEADER_NAME,
    MAX_MESSAGE_BYTES,
    MAX_UNPACKED_MESSAGE_BYTES,
    too_large,
)
from spamfilter.mailboxes.locking import between_writes
from spamfilter.message.separator import SEPARATOR, SEPARATOR_START

HEAD_BYTES = 64 << 10

_LF = ord("\n")
_OUTLOOK = "Save the mail as .eml or mbox, or convert it with"
_SERVED = "Read it over IMAP"
_TENEX = rb"[ \d]\d-\w{3}-\d+ [^\n,]+,\d+;\d{12}\r?\n"
# Why a file is not mail, by a pattern for its first bytes.
_FOREIGN = {
    rb"!BDN": f"it is an Outlook .pst or .ost file. {_OUTLOOK} readpst",
    rb"\xd0\xcf\x11\xe0": f"it is an Outlook .msg or another Office file. {_OUTLOOK} msgconvert",
    rb"PK\x03\x04": "it is a zip archive. Unpack it first",
    rb"[^\n]{99}\0(?s:.{157})ustar": "it is a tar archive. Unpack it first",
    rb"\xff\xfe|\xfe\xff": "it was saved as UTF-16. Save it again as UTF-8",
    rb"CRYPTED\x03\x07": f"Dovecot has encrypted it. {_SERVED}",
    rb"2 M[0-9a-f]+ C[0-9a-f]+\n": f"it is in Dovecot's dbox format. {_SERVED}",
    rb"\*mbx\*\r\n|" + _TENEX: f"it is in UW IMAP's mbx, MTX or Tenex format. {_SERVED}",
    rb"%PDF-": "it is not mail, but a PDF file",
}
# Two control characters, of kinds that no text uses. One may be a stray.
_BINARY = re.compile(rb"(?:[^\0-\x08\x10-\x19]*+.){2}", re.DOTALL)
# What editors and exports put above the mail: a byte-order mark and blank lines.
_PADDING = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:(?>(?:[ \t]*+\r?\n)+)(?=From |BABYL|\x01|%s|\Z))?" % HEADER_NAME
)
_EMLX_COUNT = re.compile(rb"(\d{1,10}) *+\r?\n(?=From |%s)" % HEADER_NAME)
_EMLX_PLIST = re.compile(rb"<\?xml|<plist")
# Lines of text may stand above the first common header, but no separator: that is a damaged mbox.
_MAIL_HEADER = re.compile(
    rb"(?:(?!(?<=\n)From |\r?\n|%s)[^\0-\x08\n]*+\n)*?"
    rb"(?:From|To|Cc|Subject|Date|Received|Return-Path|Delivered-To|Sender"
    rb"|Reply-To|Message-ID|MIME-Version|DKIM-Signature|(?:Content|ARC|X)-[-\w]++)[ \t]*+:"
    % _TENEX,
    re.IGNORECASE,
)
# Prose can start with "From " too.
_MBOX_START = re.compile(
    rb"%s(?:[^\n]*?\d:\d\d(?::\d\d| \d{4})|[^\n]*+\n%s)" % (SEPARATOR_START, HEADER_NAME)
)
_MESSAGE_NAME = re.compile(r"(?:\.emlx?|[:;!]2,[A-Za-z]*)\Z", re.IGNORECASE)


class Opened(NamedTuple):
    """A file whose first bytes have been read."""

    head: bytes
    read: Callable[[int], bytes]
    """Gives what follows `head`."""
    compressed: bool

    @property
    def limit(self) -> int:
        """The most bytes that one message may have."""
        return MAX_UNPACKED_MESSAGE_BYTES if self.compressed else MAX_MESSAGE_BYTES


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
    except MailboxError as error:
        raise type(error)(f"Cannot read {path}: {error}.") from error
    except OSError as error:
        raise MailboxError(f"Cannot read {path}: {error.strerror or error}.") from error
    except MemoryError:
        raise MailboxError(f"Cannot read {path}: a message is too large for the memory.") from None


def read_head(file: io.BufferedReader | io.FileIO) -> Opened:
    head = file.read(HEAD_BYTES)
    if read := unpacking(head, file.read):
        return Opened(read(HEAD_BYTES), read, compressed=True)
    return Opened(head, file.read, compressed=False)


def padding(head: bytes) -> int:
    """Count the bytes above the mail."""
    found = _PADDING.match(head)
    return found.end() if found else 0


def is_message_name(path: str) -> bool:
    """A file named as one message is one message, whatever lines it holds."""
    return bool(_MESSAGE_NAME.search(path, path.rfind("/")))


def is_mbox(head: bytes, path: str) -> bool:
    top = padding(head)
    return top == len(head) or bool(_MBOX_START.match(head, top) and not is_message_name(path))


def is_delimited(head: bytes) -> bool:
    return bool(DELIMITED_START.match(head, padding(head)))


def form_of(head: bytes, path: str) -> Literal["message", "mbox", "delimited"]:
    """Say what a file holds, or raise NotMailError."""
    if is_mbox(head, path):
        _check_line_ends(head)
        return "mbox"
    if is_delimited(head):
        return "delimited"
    is_named = is_message_name(path) or path.rpartition("/")[2].isdigit()  # As MH names them.
    check_is_message(head[padding(head) :], needs_headers=not is_named)
    return "message"


def check_is_message(raw: bytes, *, needs_headers: bool = True) -> None:
    """Raise NotMailError unless these bytes start with mail headers, or else may be any text."""
    _check_line_ends(raw)
    if _MAIL_HEADER.match(raw):
        return
    for start, cause in _FOREIGN.items():
        if re.match(start, raw):
            raise NotMailError(cause)
    if not raw.strip():
        raise NotMailError("it is empty")
    if needs_headers or _BINARY.match(raw, 0, HEAD_BYTES):
        raise NotMailError("it is not mail: it does not start with mail headers")


def _check_line_ends(head: bytes) -> None:
    if _LF not in head and head.count(b"\r") > 2 and not _BINARY.match(head, 0, HEAD_BYTES):
        raise NotMailError("its lines end in a bare CR. Save it again with LF or CRLF line ends")


def is_plain_mbox(path: str) -> bool:
    """Check that a file is mail, and tell whether it is an mbox that could be written to."""
    with reading(path), open_unnoticed(path) as file:
        # A first delivery may be under way, with only a byte of it written.
        with between_writes(file.fileno(), path):
            opened = read_head(file)
        return form_of(opened.head, path) == "mbox" and not opened.compressed


def read_message(opened: Opened) -> tuple[bytes, bytes]:
    """Read a file of one message. Return its separator line, if any, and the message."""
    blocks, size = [opened.head], len(opened.head)
    while block := opened.read(HEAD_BYTES):
        blocks.append(block)
        if (size := size + len(block)) > opened.limit:
            raise too_large("it", opened.limit)
    raw = b"".join(blocks)
    raw = raw[padding(raw) :]
    if count := _EMLX_COUNT.match(raw):
        # The count alone would cut a message whose line ends were changed to CRLF.
        plist = _EMLX_PLIST.search(raw, count.end() + int(count[1]))
        raw = raw[count.end() : plist.start() if plist else None]
    line = SEPARATOR.match(raw)
    return (line[0], raw[line.end() :]) if line else (b"", raw)
