"""Split a message, or a part of one, into headers and body."""

import re
from itertools import compress, islice

from spamfilter.message.separator import SEPARATOR_START
from spamfilter.system.patterns import seldom
from spamfilter.system.scanning import find

# Past this many lines, only the first of each standard header is looked for.
MAX_HEADER_LINES = 10_000
_STANDARD_NAMES = b"""
    authentication-results cc content-disposition content-transfer-encoding content-type date
    dkim-signature from in-reply-to list-id list-unsubscribe message-id mime-version precedence
    received received-spf references reply-to sender subject to user-agent x-mailer
"""
STANDARD_HEADERS = tuple(_STANDARD_NAMES.split())

# The start of each line that is not folded into the last, with the header's name if it has one.
# A byte-order mark may be anywhere, since delivery puts its headers above the file's first line.
_LINE = re.compile(rb"\n(?![ \t])(?:(?:\xef\xbb\xbf|)([!-9;-~]{1,200}+)[ \t]*+:(?!//)|)")
_STRAY_SEPARATOR = seldom(rb"\n(?:\xef\xbb\xbf)?>*+%s[^\n]*+" % SEPARATOR_START)
_QUOTED_FROM = seldom(rb"\n>++From ")


def plain_lines(raw: bytes) -> bytes:
    """Return a message with LF line ends. A bare CR goes too: mail programs drop and add them."""
    return raw.replace(b"\r", b"")


def unquote_from(body: bytes) -> bytes:
    """Drop mbox quoting. Writers disagree on how much to add, so all of it goes."""
    return body if find(body, b">From ") < 0 else _QUOTED_FROM.sub(b"\nFrom ", b"\n" + body)[1:]


def squeeze(value: bytes, limit: int) -> bytes:
    """Return a value's start with one space before each word, however it was folded or padded."""
    return b" ".join([b"", *value.split(None, limit)])[:limit]


def split_headers(entity: bytes) -> tuple[list[bytes], list[bytes], bytes]:
    """Return header names in lower case, their values and the body."""
    end = end_of_headers(entity, len(entity))
    if end > 2 * MAX_HEADER_LINES and not entity.startswith(b"\n"):
        head = _thinned(entity[:end])
        entity, end = head + entity[end:], len(head)
    return split_at(entity, end)


def end_of_headers(entity: bytes, limit: int) -> int:
    end = find(entity, b"\n\n", 0, limit)
    return min(len(entity), limit) if end < 0 else end


def _thinned(head: bytes) -> bytes:
    cut = next(islice(_LINE.finditer(head), MAX_HEADER_LINES, None), None)
    if not cut:
        return head
    kept, lowered = [head[: cut.start()]], head.lower()
    for name in STANDARD_HEADERS:
        if (start := find(lowered, b"\n%s:" % name, cut.start())) >= 0:
            following = _LINE.search(head, start + 1)
            kept.append(head[start : following.start() if following else None])
    return b"".join(kept)


def split_at(entity: bytes, end: int) -> tuple[list[bytes], list[bytes], bytes]:
    """Split an entity whose headers end there.

    A line among the headers that is no header goes to the body, unless it is an mbox separator.
    """
    if entity.startswith(b"\n"):
        return [], [], entity[1:]
    pieces = _LINE.split(b"\n" + entity[:end])
    names, values, body = pieces[1::2], pieces[2::2], entity[end + 2 :]
    if pieces[0] or not all(names):
        others = [line for name, line in zip(names, values, strict=True) if not name]
        strays = _STRAY_SEPARATOR.sub(b"", b"\n".join([pieces[0], *others]))
        if strays.strip():
            body = strays[1:] + entity[end:]
        names, values = list(filter(None, names)), list(compress(values, names))
    return b" ".join(names).lower().split(), values, body
