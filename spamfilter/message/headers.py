"""Split a message, or a part of one, into headers and body."""

import re
from itertools import compress

from spamfilter.message.separator import SEPARATOR_START
from spamfilter.system.scanning import find

# Whatever lies beyond this is taken for the body.
MAX_HEADER_BYTES = 256 * 1024

# The start of each line that is not folded into the last, with the header's name if it has one.
# A byte-order mark may be anywhere, since delivery puts its headers above the file's first line.
_LINE = re.compile(rb"\n(?![ \t])(?:(?:\xef\xbb\xbf|)([!-9;-~]{1,200}+)[ \t]*+:(?!//)|)")
_STRAY_SEPARATOR = re.compile(rb"\n(?:\xef\xbb\xbf)?>*+%s[^\n]*+" % SEPARATOR_START)
_QUOTED_FROM = re.compile(rb"\n>++From ")


def plain_lines(raw: bytes) -> bytes:
    """Return a message with LF line ends. A bare CR goes too: mail programs drop and add them."""
    return raw.replace(b"\r", b"")


def unquote_from(body: bytes) -> bytes:
    """Drop mbox quoting. Writers disagree on how much to add, so all of it goes."""
    return body if find(body, b">From ") < 0 else _QUOTED_FROM.sub(b"\nFrom ", b"\n" + body)[1:]


def split_headers(entity: bytes) -> tuple[list[bytes], list[bytes], bytes]:
    """Return header names in lower case, their values and the body.

    A line among the headers that is no header goes to the body, unless it is an mbox separator.
    """
    if entity.startswith(b"\n"):
        return [], [], entity[1:]
    end = find(entity, b"\n\n", 0, MAX_HEADER_BYTES)
    if end < 0:
        end = min(len(entity), MAX_HEADER_BYTES)
    pieces = _LINE.split(b"\n" + entity[:end])
    names, values, body = pieces[1::2], pieces[2::2], entity[end + 2 :]
    if pieces[0] or not all(names):
        others = [line for name, line in zip(names, values, strict=True) if not name]
        strays = _STRAY_SEPARATOR.sub(b"", b"\n".join([pieces[0], *others]))
        if strays.strip():
            body = strays[1:] + entity[end:]
        names, values = list(filter(None, names)), list(compress(values, names))
    return b" ".join(names).lower().split(), values, body
