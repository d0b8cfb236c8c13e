"""Which message this is, and when it arrived, whatever delivery and storage did to it."""

import hashlib
import re
from email.utils import mktime_tz, parsedate_tz

from spamfilter.message.headers import MAX_HEADER_BYTES, plain_lines, split_headers, unquote_from

IDENTITY_BYTES = 16

# Stored models depend on this list and on the digest below: neither may change.
# Only headers that the author wrote are named, since nobody can list all that servers add.
_AUTHOR_HEADERS = frozenset([b"cc", b"date", b"from", b"message-id", b"subject", b"to"])

_RECEIVED_DATE = re.compile(rb"\n(?i:received):[^;]{0,2000}+;([^\n]*+(?:\n[ \t][^\n]*+)?)")
_DATE = re.compile(rb"\n(?i:date) ?:([^\n]*+)")


def identity(raw: bytes) -> bytes:
    """Return a digest of the author's headers and the body."""
    names, values, body = split_headers(plain_lines(raw))
    lines = sorted(
        b"%s:%s\n" % (name, b"".join(value.split()))
        for name, value in zip(map(bytes.lower, names), values, strict=True)
        if name in _AUTHOR_HEADERS
    )
    digest = hashlib.sha256(b"".join(lines) + b"\n")
    # A bare CR does not survive every change of line ends.
    digest.update(unquote_from(body.replace(b"\r", b"")).strip())
    return digest.digest()[:IDENTITY_BYTES]


def arrival_time(raw: bytes) -> int:
    """Return the time in the topmost Received header, else in Date, else 0."""
    head = b"\n" + raw[:MAX_HEADER_BYTES].partition(b"\n\n")[0].partition(b"\n\r\n")[0]
    for pattern in (_RECEIVED_DATE, _DATE):
        if found := pattern.search(head):
            try:
                if date := parsedate_tz(found[1].decode("latin-1")):
                    return mktime_tz(date)
            except (ValueError, OverflowError, IndexError):
                continue
    return 0
