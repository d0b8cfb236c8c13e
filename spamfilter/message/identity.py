"""Which message this is, and when it arrived, whatever delivery and storage did to it."""

import hashlib
import re
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from spamfilter.message.headers import MAX_HEADER_BYTES, plain_lines, split_headers

IDENTITY_BYTES = 16

# Stored models depend on these three and on the digest below: none may change.
# Only headers that the author wrote are named, since nobody can list all that servers add.
_AUTHOR_HEADERS = frozenset([b"cc", b"date", b"from", b"message-id", b"subject", b"to"])
# Servers refold headers, break long lines and add blank ones; an mbox quotes "From " with ">".
_UNSTABLE_BYTES = b" \t\n>"
# IMAP cannot carry NUL, so Dovecot sends 0x80 in its place.
_AS_FETCHED = bytes.maketrans(b"\0", b"\x80")

_RECEIVED = re.compile(rb"\n(?i:received):([^\n]*+(?:\n[ \t][^\n]*+)*)")
_DATE = re.compile(rb"\n(?i:date) ?:([^\n]*+)")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_MAX_DATE_BYTES = 200
_YEAR_10000 = 253_402_300_800


def identity(raw: bytes) -> bytes:
    """Return a digest of the author's headers and the body."""
    names, values, body = split_headers(plain_lines(raw))
    lines = sorted(
        b"%s:%s\n" % (author_name, _stable(value))
        for name, value in zip(names, values, strict=True)
        if (author_name := name.lstrip(b">")) in _AUTHOR_HEADERS
    )
    digest = hashlib.sha256(b"".join(lines) + b"\n")
    digest.update(_stable(body))
    return digest.digest()[:IDENTITY_BYTES]


def _stable(text: bytes) -> bytes:
    return text.translate(_AS_FETCHED, _UNSTABLE_BYTES)


def arrival_time(raw: bytes) -> int:
    """Return the time in the topmost dated Received header, else in Date, else 0."""
    head = b"\n" + raw[:MAX_HEADER_BYTES]
    end = blank.start() if (blank := _BLANK_LINE.search(head)) else len(head)
    for pattern in (_RECEIVED, _DATE):
        for header in pattern.finditer(head, 0, end):
            text = header[1].rpartition(b";")[2][:_MAX_DATE_BYTES].decode("latin-1")
            with suppress(ValueError, OverflowError, IndexError):
                if (date := parsedate_tz(text)) and 0 < (time := mktime_tz(date)) < _YEAR_10000:
                    return time
    return 0
